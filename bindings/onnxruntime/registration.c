/* The library's one export, which tells ONNX Runtime of each kind of node on each provider. */
#include <stdio.h>
#include <stdlib.h>

#include "node.h"

ort_functions ort;

typedef struct offer {
    ort_questions questions; /* first, since ONNX Runtime hands this back */
    const node_kind *kind;
    const char *domain;
    int float_type;
    bool is_on_gpu;
} offer;

/* Nodes */

static void destroy_node(void *kernel)
{
    graph_node *node = kernel;
    if (node && node->delegate)
        ort.release_op(node->delegate);
    free(node);
}

static void label_node(graph_node *node, const char *domain, const ort_info *info)
{
    size_t size = 0;
    char *name = is_found(ort.node_name(info, NULL, &size)) ? calloc(size + 1, 1) : NULL;
    const bool is_named = name && is_found(ort.node_name(info, name, &size));
    snprintf(node->label, sizeof node->label, "%s::%s node \"%s\"", domain, node->kind->name,
             is_named ? name : "");
    free(name);
}

static ort_status *create_node(const ort_questions *asked, const ort_function *functions,
                               const ort_info *info, void **kernel)
{
    (void)functions;
    const offer *own = (const offer *)asked;
    graph_node *node = calloc(1, sizeof *node);
    if (!node)
        return ort.create_status(ORT_FAILURE, "rtdet: there is no memory for a node");
    node->kind = own->kind;
    node->is_on_gpu = own->is_on_gpu;
    node->op = rtdet_op_find(own->kind->function);
    label_node(node, own->domain, info);
    if (node->op) {
        node->options.struct_size = node->op->options_size;
        link_options(node->op, &node->options);
    }
    node_reading reading = {{node, NULL}, info};
    expect_known_types(&reading);
    if (own->kind->read)
        own->kind->read(&reading, node);
    if (reading.outcome.status)
        destroy_node(node);
    else
        *kernel = node;
    return reading.outcome.status;
}

/* Answers */

static const node_kind *kind_of(const ort_questions *asked)
{
    return ((const offer *)asked)->kind;
}

static const char *name_of(const ort_questions *asked)
{
    return kind_of(asked)->name;
}

static const char *provider_of(const ort_questions *asked)
{
    return ((const offer *)asked)->is_on_gpu ? "CUDAExecutionProvider" : "CPUExecutionProvider";
}

static int type_of_letter(const ort_questions *asked, char letter)
{
    if (letter == 'F' || letter == 'L')
        return ((const offer *)asked)->float_type;
    return letter == 'f' ? ORT_F32 : letter == 'i' || letter == 's' ? ORT_I64 : ORT_ANY_TYPE;
}

static int presence_of_letter(char letter)
{
    return letter == 'o'                    ? ORT_OPTIONAL
           : letter == 'l' || letter == 'L' ? ORT_VARIADIC
                                            : ORT_REQUIRED;
}

static size_t input_count(const ort_questions *asked)
{
    return strlen(kind_of(asked)->inputs);
}

static int input_type(const ort_questions *asked, size_t at)
{
    return type_of_letter(asked, kind_of(asked)->inputs[at]);
}

static int input_presence(const ort_questions *asked, size_t at)
{
    return presence_of_letter(kind_of(asked)->inputs[at]);
}

static int input_memory(const ort_questions *asked, size_t at)
{
    const bool is_on_host = strchr("sf", kind_of(asked)->inputs[at]);
    return is_on_host && ((const offer *)asked)->is_on_gpu ? ORT_ON_HOST : ORT_ON_PROVIDER;
}

static int are_listed_inputs_alike(const ort_questions *asked)
{
    return strchr(kind_of(asked)->inputs, 'L') != NULL;
}

static size_t output_count(const ort_questions *asked)
{
    return strlen(kind_of(asked)->outputs);
}

static int output_type(const ort_questions *asked, size_t at)
{
    return type_of_letter(asked, kind_of(asked)->outputs[at]);
}

static int output_presence(const ort_questions *asked, size_t at)
{
    return presence_of_letter(kind_of(asked)->outputs[at]);
}

static int always_one(const ort_questions *asked)
{
    (void)asked;
    return 1;
}

static int always_zero(const ort_questions *asked)
{
    (void)asked;
    return 0;
}

static const ort_questions ANSWERS = {
    .version = ORT_LEAST_VERSION,
    .name = name_of,
    .provider = provider_of,
    .input_type = input_type,
    .input_count = input_count,
    .output_type = output_type,
    .output_count = output_count,
    .destroy = destroy_node,
    .input_presence = input_presence,
    .output_presence = output_presence,
    .input_memory = input_memory,
    .least_listed_inputs = always_one,
    .are_listed_inputs_alike = are_listed_inputs_alike,
    .least_listed_outputs = always_one,
    .are_listed_outputs_alike = always_zero,
    .create = create_node,
    .compute = run_node,
};

/* Domains. They are made once and never freed, since any session may still refer to them. */

enum { MAX_FUNCTIONS = 128, MAX_OFFERS = 2 * MAX_FUNCTIONS + 128 };
static const char *const DOMAINS[] = {"rtdet", "mmcv", "mmdeploy"};
static ort_domain *domains[RT_COUNT(DOMAINS)];

static ort_status *add_offers(size_t domain, const node_kind *kind, int float_type)
{
    static offer offers[MAX_OFFERS];
    static int count;
    ort_status *status = NULL;
    for (int is_on_gpu = 0; is_on_gpu <= !kind->is_host_only && !status; is_on_gpu++) {
        if (count == MAX_OFFERS)
            return ort.create_status(ORT_FAILURE, "rtdet: there are too many kinds of node");
        offers[count] = (offer){ANSWERS, kind, DOMAINS[domain], float_type, is_on_gpu};
        status = ort.add_to_domain(domains[domain], (const ort_custom_op *)&offers[count++]);
    }
    return status;
}

static ort_status *add_table(void)
{
    static node_kind kinds[MAX_FUNCTIONS];
    static kind_texts texts[MAX_FUNCTIONS];
    ort_status *status = NULL;
    for (int32_t at = 0, count = 0; rtdet_op_at(at) && count < MAX_FUNCTIONS && !status; at++)
        if (describe_function(rtdet_op_at(at), &kinds[count], &texts[count]))
            status = add_offers(0, &kinds[count++], ORT_ANY_TYPE);
    return status;
}

/* The two projects write many of these nodes in each other's domain, so both get them all. */
static ort_status *add_mmcv(size_t domain)
{
    const node_kind *const lists[] = {mmcv_layers, mmcv_selections, mmcv_samplers};
    ort_status *status = NULL;
    for (size_t at = 0; at < RT_COUNT(lists); at++) {
        for (const node_kind *kind = lists[at]; kind->name && !status; kind++) {
            status = add_offers(domain, kind, ORT_F32);
            if (!status && !kind->is_float32_only)
                status = add_offers(domain, kind, ORT_F16);
        }
    }
    return status;
}

static ort_status *make_domains(const ort_function *functions)
{
#define BIND(field, name, index, result, parameters) \
    memcpy((void *)&ort.field, (const void *)&functions[index], sizeof ort.field);
    ORT_FUNCTIONS(BIND)
    ort_status *status = NULL;
    for (size_t at = 0; at < RT_COUNT(DOMAINS) && !status; at++)
        if (!(status = ort.create_domain(DOMAINS[at], &domains[at])))
            status = at == 0 ? add_table() : add_mmcv(at);
    return status;
}

/* By a function that every release has. */
static ort_status *refuse_runtime(const ort_entry *entry, const char *reason)
{
    char message[160];
    snprintf(message, sizeof message, "rtdet cannot serve this ONNX Runtime %s: %s",
             entry->release(), reason);
    return ((ort_status * (*)(int, const char *)) entry->functions(1)[0])(ORT_FAILURE, message);
}

#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
ort_status *
RegisterCustomOps(ort_session_options *options, const ort_entry *entry)
{
    static rt_mutex mutex = RT_MUTEX_INIT;
    static const ort_function *served;
    const ort_function *functions = entry->functions(ORT_LEAST_VERSION);
    if (!functions)
        return refuse_runtime(entry, "it needs 1.18 or later");
    ort_status *status = NULL;
    rt_lock(&mutex);
    if (!served && !(status = make_domains(functions)))
        served = functions;
    if (!status && served != functions)
        status = refuse_runtime(entry, "it already serves another copy in this process");
    rt_unlock(&mutex);
    for (size_t at = 0; at < RT_COUNT(DOMAINS) && !status; at++)
        status = ort.add_domain(options, domains[at]);
    return status;
}
