/* Reads a node's attributes. */
#include <inttypes.h>

#include "node.h"

enum { MAX_ITEMS = 16 };

static ort_value *find_tensor(const node_reading *reading, const char *name)
{
    ort_allocator *allocator = NULL;
    ort_value *value = NULL;
    return is_found(ort.host_allocator(&allocator)) &&
                   is_found(ort.tensor_attribute(reading->info, name, allocator, &value))
               ? value
               : NULL;
}

bool has_attribute(const node_reading *reading, const char *name)
{
    const ort_info *info = reading->info;
    ort_value *tensor = find_tensor(reading, name);
    int64_t integer;
    float number;
    size_t size = 0;
    if (tensor) {
        ort.release_value(tensor);
        return true;
    }
    return is_found(ort.integer_attribute(info, name, &integer)) ||
           is_found(ort.float_attribute(info, name, &number)) ||
           is_found(ort.text_attribute(info, name, NULL, &size)) ||
           is_found(ort.integers_attribute(info, name, NULL, &size)) ||
           is_found(ort.floats_attribute(info, name, NULL, &size));
}

static void refuse_attribute(node_reading *reading, const char *name, int least, int most,
                             const char *kind)
{
    const char *fault = has_attribute(reading, name) ? "must be" : "is missing; it must be";
    if (most == 1)
        refuse(&reading->outcome, "attribute %s %s one %s", name, fault, kind);
    else if (least == most)
        refuse(&reading->outcome, "attribute %s %s %d %ss", name, fault, most, kind);
    else
        refuse(&reading->outcome, "attribute %s %s %d to %d %ss", name, fault, least, most, kind);
}

void read_integers(node_reading *reading, const char *name, int32_t *values, int count)
{
    int64_t wide[MAX_ITEMS] = {0};
    size_t size = count == 1 ? 1 : MAX_ITEMS;
    if (!is_found(count == 1 ? ort.integer_attribute(reading->info, name, wide)
                             : ort.integers_attribute(reading->info, name, wide, &size)) ||
        size != (size_t)count)
        refuse_attribute(reading, name, count, count, "integer");
    for (int at = 0; at < count; at++) {
        if (wide[at] < INT32_MIN || wide[at] > INT32_MAX)
            refuse(&reading->outcome, "attribute %s has %" PRId64 ", which is out of range", name,
                   wide[at]);
        values[at] = reading->outcome.status ? 0 : (int32_t)wide[at];
    }
}

int32_t read_integer(node_reading *reading, const char *name)
{
    int32_t value;
    read_integers(reading, name, &value, 1);
    return value;
}

/* These two return how many they have read, or -1. */

static int read_floats(const node_reading *reading, const char *name, double *values, int most)
{
    float narrow[MAX_ITEMS] = {0};
    size_t size = (size_t)most;
    if (!is_found(most == 1 ? ort.float_attribute(reading->info, name, narrow)
                            : ort.floats_attribute(reading->info, name, narrow, &size)))
        return -1;
    for (size_t at = 0; at < size; at++)
        values[at] = narrow[at];
    return (int)size;
}

static int read_doubles(node_reading *reading, const ort_value *value, double *values, int most)
{
    held_tensor held;
    if (!hold_tensor(&reading->outcome, value, &held))
        return -1;
    const int64_t count = element_count(&held.tensor);
    if (held.tensor.dtype.code != RTDET_FLOAT || held.tensor.dtype.bits != 64 || count == 0 ||
        count > most)
        return -1;
    memcpy(values, held.tensor.data, (size_t)count * sizeof *values);
    return (int)count;
}

int read_numbers(node_reading *reading, const char *name, double *values, int least, int most)
{
    ort_value *tensor = find_tensor(reading, name);
    const int count = tensor ? read_doubles(reading, tensor, values, most)
                             : read_floats(reading, name, values, most);
    if (tensor)
        ort.release_value(tensor);
    if (count < least)
        refuse_attribute(reading, name, least, most, "float");
    return reading->outcome.status ? 0 : count;
}

double read_number(node_reading *reading, const char *name)
{
    double value = 0;
    read_numbers(reading, name, &value, 1, 1);
    return value;
}

bool read_choice(node_reading *reading, const char *name, const char *no, const char *yes)
{
    char text[32] = "";
    size_t size = sizeof text;
    if (!is_found(ort.text_attribute(reading->info, name, text, &size)) ||
        (strcmp(text, no) != 0 && strcmp(text, yes) != 0))
        refuse(&reading->outcome, "attribute %s must be \"%s\" or \"%s\"", name, no, yes);
    return strcmp(text, yes) == 0;
}
