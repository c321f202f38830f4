/* A node of an ONNX graph that rtdet runs.
 *
 * Reading a node and running it each keep their first failure. Steps after that do nothing, and
 * give zeros or NULL. */
#ifndef ORT_NODE_H
#define ORT_NODE_H

#include "bindings/calls.h"
#include "ort_api.h"
#include "runtime/nvidia_api.h"
#include "runtime/platform.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarators */
#define ORT_FIELD(field, name, index, result, parameters) result(*field) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
typedef struct ort_functions {
    ORT_FUNCTIONS(ORT_FIELD)
} ort_functions;
extern ort_functions ort;

enum { MAX_RANK = 8, MAX_SIZES = 4, MAX_SCRATCH = 4 };

typedef struct graph_node graph_node;
typedef struct node_reading node_reading;
typedef struct node_run node_run;

/* `inputs` and `outputs` have a letter for each:
 *
 *   F  the kind's float type        a  any type       i  int64
 *   L  a list of that type          o  optional       s  an int64 on the host
 *   l  a list of any types          f  a float32 on the host
 *
 * A list comes last. The types of a list of outputs are those that the graph declares. */
typedef struct node_kind {
    const char *name;
    const char *function; /* in the table of operators, if it has one */
    const char *inputs, *outputs;
    void (*read)(node_reading *reading, graph_node *node); /* NULL if it has no attributes */
    void (*run)(node_run *run, const graph_node *node);
    bool is_host_only, is_float32_only;
} node_kind;

struct graph_node {
    const node_kind *kind;
    const rtdet_op *op;
    bool is_on_gpu;
    packed_options options;
    int64_t sizes[MAX_SIZES];      /* where attributes give them */
    int32_t groups, offset_groups; /* that a convolution's shapes must agree with */
    ort_op *delegate;
    char label[160]; /* for errors */
};

/* A node begins with its options zeroed, but for their size. */
#define OPTIONS_OF(node) ((void *)&(node)->options)

/* Failures */

typedef struct node_outcome {
    const graph_node *node;
    ort_status *status;
} node_outcome;

void refuse(node_outcome *outcome, const char *format, ...) RT_PRINTF(2, 3);
/* These two return whether all has gone well so far. The first takes the status over. */
bool ort_succeeded(node_outcome *outcome, ort_status *status);
bool rtdet_succeeded(node_outcome *outcome, rtdet_status status);

/* For a question that may fail, as for an attribute that is absent, of another type or too long. */
bool is_found(ort_status *status);

/* Attributes */

struct node_reading {
    node_outcome outcome;
    const ort_info *info;
};

bool has_attribute(const node_reading *reading, const char *name);
int32_t read_integer(node_reading *reading, const char *name);
void read_integers(node_reading *reading, const char *name, int32_t *values, int count);
/* These two take floats, or a tensor of float64. The second returns how many there are. */
double read_number(node_reading *reading, const char *name);
int read_numbers(node_reading *reading, const char *name, double *values, int least, int most);
/* Whether the text is `yes`, rather than `no`. */
bool read_choice(node_reading *reading, const char *name, const char *no, const char *yes);

/* Tensors */

typedef struct held_tensor {
    rtdet_tensor tensor;
    int64_t shape[MAX_RANK];
    ort_value *value;
} held_tensor;

/* Before any run, since ONNX Runtime crashes if it puts strings on a GPU. */
void expect_known_types(node_reading *reading);
/* It is taken to be on the host. */
bool hold_tensor(node_outcome *outcome, const ort_value *value, held_tensor *held);
int64_t element_count(const rtdet_tensor *tensor);

/* Runs */

struct node_run {
    node_outcome outcome;
    ort_context *context;
    rtdet_device device;
    void *stream;
    int input_count, output_count;
    const rtdet_tensor *inputs[MAX_TENSORS]; /* NULL for one that is absent */
    held_tensor held_inputs[MAX_TENSORS], held_outputs[MAX_TENSORS];
    const ort_memory *memory;
    ort_allocator *allocator;
    void *scratch[MAX_SCRATCH];
    int scratch_count;
    char *workspace; /* which its calls share */
    size_t workspace_size;
};

ort_status *run_node(void *node, ort_context *context);

/* NULL for an output that the node leaves out. */
const rtdet_tensor *make_output(node_run *run, int index, const int64_t *shape, int rank);
/* On the run's device, until the run ends. */
void *borrow_memory(node_run *run, size_t size);
/* Calls the node's function with all its tensors, on the session's stream or threads. */
void call_function(node_run *run, const rtdet_tensor *const *tensors, int count);
/* As that, into the node's outputs. */
void call_into_outputs(node_run *run, const rtdet_tensor *const *inputs, int count,
                       const int64_t *sizes);
/* Between the host and the run's device, in either direction. It waits for the stream. */
void copy_and_wait(node_run *run, void *to, const void *from, size_t size);

/* Kinds */

/* The kind for a function of the table. Its texts go into `texts`. */
typedef struct kind_texts {
    char name[64], inputs[MAX_TENSORS + 1];
} kind_texts;
bool describe_function(const rtdet_op *op, node_kind *kind, kind_texts *texts);

/* mmcv's and mmdeploy's. Each list ends with one that has no name. */
extern const node_kind mmcv_layers[], mmcv_selections[], mmcv_samplers[];

#endif
