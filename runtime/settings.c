#include "runtime/settings.h"

#include <string.h>

#include "runtime/versions.h"

const char *const rt_step_names[RT_STEPS] = {"cubin", "cache", "nvrtc", "ptx"};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Reads 1 to `most` digits, and returns how many there were. */
static int read_digits(const char **text, int most, uint64_t *value)
{
    int count = 0;
    for (*value = 0; count < most && is_digit(**text); count++)
        *value = *value * 10 + (uint64_t)(*(*text)++ - '0');
    return count;
}

int rt_parse_arch(const char *text)
{
    char prefix[sizeof "compute_"] = "";
    const size_t prefix_length = strcspn(text, "0123456789");
    if (prefix_length >= sizeof prefix)
        return 0;
    memcpy(prefix, text, prefix_length);
    if (prefix_length > 0 && !rt_equal_ignoring_case(prefix, "sm_") &&
        !rt_equal_ignoring_case(prefix, "sm") && !rt_equal_ignoring_case(prefix, "compute_"))
        return 0;
    text += prefix_length;

    uint64_t sm, minor;
    if (!read_digits(&text, 3, &sm))
        return 0;
    if (*text == '.') {
        text++;
        if (!read_digits(&text, 1, &minor))
            return 0;
        sm = sm * 10 + minor;
    }
    /* sm_90a and sm_100f name features of the same GPU. */
    if (*text && strchr("aAfF", *text))
        text++;
    const bool ends = !*text || rt_equal_ignoring_case(text, "+PTX") ||
                      rt_equal_ignoring_case(text, "-real") ||
                      rt_equal_ignoring_case(text, "-virtual");
    return ends && sm >= 20 && sm <= RT_LARGEST_SM ? (int)sm : 0;
}

/* Reads a unit such as "k", "MB", "Gi" or "GiB", or an exponent such as "e9". 0 if there is more.
 */
static double read_scale(const char *text)
{
    static const char units[] = "KkMmGgTtPpEe";
    const char *unit = *text ? strchr(units, *text) : NULL;
    uint64_t power = unit ? 1 + (uint64_t)(unit - units) / 2 : 0;
    text += unit != NULL;
    double base = 1000, scale = 1;
    if (power == 6 && (is_digit(*text) || (*text == '+' && is_digit(text[1])))) {
        text += *text == '+';
        read_digits(&text, 2, &power);
        base = 10;
    } else if (unit && (*text == 'i' || *text == 'I')) {
        text++;
        base = 1024;
    }
    while (power-- > 0)
        scale *= base;
    return !*text || rt_equal_ignoring_case(text, "B") ? scale : 0;
}

bool rt_parse_size(const char *typed, uint64_t *bytes)
{
    char trimmed[64];
    if (!rt_trim(trimmed, sizeof trimmed, typed))
        return false;
    /* Not strtod, which follows the program's locale. */
    const char *text = trimmed + (trimmed[0] == '+');
    uint64_t whole, fraction = 0;
    const int whole_digits = read_digits(&text, 18, &whole);
    int fraction_digits = 0;
    if (*text == '.') {
        text++;
        fraction_digits = read_digits(&text, 9, &fraction);
    }
    double denominator = 1;
    for (int i = 0; i < fraction_digits; i++)
        denominator *= 10;
    const double scale = read_scale(text + strspn(text, " \t"));
    const double size = (double)whole * scale + (double)fraction * scale / denominator;
    if (whole_digits + fraction_digits == 0 || scale == 0 || size >= (double)INT64_MAX)
        return false;
    *bytes = (uint64_t)size;
    return true;
}

static rtdet_status read_images(rt_settings *settings)
{
    const char *list = rt_getenv("RTDET_IMAGES");
    bool any = false;
    char item[32];
    while (rt_next_item(&list, RT_WORD_SEPARATORS, item, sizeof item)) {
        int step = 0;
        while (step < RT_STEPS && !rt_equal_ignoring_case(item, rt_step_names[step]))
            step++;
        if (step == RT_STEPS)
            return rt_fail(RTDET_ERROR_SETTING,
                           "RTDET_IMAGES has \"%s\", but may list only cubin, cache, nvrtc and ptx",
                           item);
        any = settings->allows[step] = true;
    }
    for (int step = 0; step < RT_STEPS && !any; step++)
        settings->allows[step] = true;
    return RTDET_OK;
}

rtdet_status rt_settings_read(rt_settings *settings)
{
    *settings = (rt_settings){.max_tier = RT_LARGEST_SM};
    const char *tier = rt_getenv("RTDET_MAX_TIER");
    char word[32];
    rt_trim(word, sizeof word, tier ? tier : "");
    if (*word) {
        settings->max_tier = rt_parse_arch(word);
        if (settings->max_tier < RT_FLOOR_SM)
            return rt_fail(RTDET_ERROR_SETTING,
                           "RTDET_MAX_TIER is \"%s\", but must be a GPU from %d up, such as 80",
                           tier, RT_FLOOR_SM);
    }
    return read_images(settings);
}

rtdet_status rt_read_float32_products(bool *splits)
{
    const char *typed = rt_getenv("RTDET_FLOAT32_PRODUCTS");
    char word[32];
    if (rt_trim(word, sizeof word, typed ? typed : "") && !*word)
        return RTDET_OK;
    *splits = rt_equal_ignoring_case(word, "split");
    if (!*splits && !rt_equal_ignoring_case(word, "plain"))
        return rt_fail(RTDET_ERROR_SETTING,
                       "RTDET_FLOAT32_PRODUCTS is \"%s\", but must be plain or split", typed);
    return RTDET_OK;
}
