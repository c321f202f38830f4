// The sigmoid focal loss: one pass over the logits in each direction. A block takes a chunk at a
// time, by vectors where the tensors allow, and else by elements.
#include "kernels/base/vector.cuh"
#include "kernels/losses/focal_loss/focal_reduce.cuh"
#include "kernels/losses/focal_loss/sigmoid_math.h"

constexpr int CHUNK = FOCAL_CHUNK_BYTES / sizeof(rt_scalar);
constexpr int THREAD_VECTORS = CHUNK / RT_VECTOR / FOCAL_THREADS;

// What a thread has of a tensor in one chunk. It loads all that before it uses any.
struct thread_vectors {
    rt_vector at[THREAD_VECTORS];
};

RT_FN rt_vector *own_vector(const rt_view &view, rt_i64 first_element, int i)
{
    return (rt_vector *)((rt_scalar *)view.data + first_element) + threadIdx.x + i * FOCAL_THREADS;
}

RT_FN thread_vectors load_vectors(const rt_view &view, rt_i64 first_element)
{
    thread_vectors vectors;
    RT_UNROLL
    for (int i = 0; i < THREAD_VECTORS; i++)
        vectors.at[i] = *own_vector(view, first_element, i);
    return vectors;
}

// Takes the losses of a vector, or backward their derivatives. Returns their sum.
template <bool BACKWARD>
RT_FN rt_real finish_vector(const focal_params &p, rt_i64 first_element, int i, rt_reals results,
                            rt_vector grad_loss, rt_real one_grad)
{
    const rt_reals grads = rt_widen_vector(grad_loss);
    rt_real sum = 0;
    RT_UNROLL
    for (int element = 0; element < RT_VECTOR; element++) {
        if (BACKWARD)
            results.at[element] *= p.has_one_grad ? one_grad : grads.at[element];
        sum += results.at[element];
    }
    if (BACKWARD || !p.is_reduced)
        *own_vector(BACKWARD ? p.grad_logits : p.loss, first_element, i) =
            rt_narrow_vector(results);
    return sum;
}

template <bool BACKWARD> RT_FN rt_real wanted_of(focal_terms terms)
{
    return BACKWARD ? terms.by_logit : terms.loss;
}

template <bool BACKWARD>
RT_FN rt_real take_dense(const focal_params &p, rt_i64 first, rt_real one_grad)
{
    rt_real sum = 0;
    RT_NO_UNROLL
    for (int i = 0; i < THREAD_VECTORS; i++) {
        const rt_reals logits = rt_widen_vector(*own_vector(p.logits, first, i));
        const rt_reals targets = rt_widen_vector(*own_vector(p.targets, first, i));
        const rt_vector grads =
            BACKWARD && !p.has_one_grad ? *own_vector(p.grad_loss, first, i) : rt_vector{};
        rt_reals results;
        RT_UNROLL
        for (int element = 0; element < RT_VECTOR; element++)
            results.at[element] =
                wanted_of<BACKWARD>(dense_terms(&p, logits.at[element], targets.at[element]));
        sum += finish_vector<BACKWARD>(p, first, i, results, grads, one_grad);
    }
    return sum;
}

// Rows are at least a vector long.
constexpr int MAX_CHUNK_ROWS = CHUNK / RT_VECTOR + 1;

// Returns the column of the chunk's first element.
RT_FN int stage_labels(const focal_params &p, rt_i64 first_element, row_label *labels)
{
    rt_i64 first_row = first_element;
    const int column = rt_take_digit(&first_row, p.classes);
    int last_row = column + CHUNK - 1;
    rt_take_small_digit(&last_row, p.classes);
    __syncthreads();
    RT_NO_UNROLL
    for (int row = threadIdx.x; row <= last_row; row += FOCAL_THREADS)
        labels[row] = label_at(&p, first_row + row);
    __syncthreads();
    return column;
}

// Puts the right result in the place of an element that was taken for a negative.
template <bool BACKWARD>
RT_FN void mend_positive(const focal_params &p, const rt_reals &logits, int place, rt_real weight,
                         rt_reals &results)
{
    rt_real logit = 0;
    RT_UNROLL
    for (int element = 0; element < RT_VECTOR; element++)
        logit = element == place ? logits.at[element] : logit;
    const rt_real result = wanted_of<BACKWARD>(labelled_terms(&p, logit, true, weight));
    RT_UNROLL
    for (int element = 0; element < RT_VECTOR; element++)
        results.at[element] = element == place ? result : results.at[element];
}

// A vector starts at `column` of the row `labels`, and may run on into the next. Nearly all are
// negatives of one row, and take no branch.
template <bool BACKWARD>
RT_FN rt_reals labelled_vector(const focal_params &p, const rt_reals &logits,
                               const row_label *labels, int column)
{
    const row_label first = labels[0];
    const int left = p.classes.value - column;
    const rt_real negative_weight = (rt_real)p.negative_weight,
                  weight = first.weight * negative_weight;
    rt_reals plain, results;
    RT_UNROLL
    for (int element = 0; element < RT_VECTOR; element++) {
        plain.at[element] = wanted_of<BACKWARD>(negative_terms(&p, logits.at[element]));
        results.at[element] = weight * plain.at[element];
    }
    if (left >= RT_VECTOR && weight != 0 && (rt_u32)(first.column - column) >= RT_VECTOR)
        return results;

    const row_label second = left < RT_VECTOR ? labels[1] : row_label{-1, 0};
    RT_UNROLL
    for (int element = 0; element < RT_VECTOR; element++)
        results.at[element] =
            weighed(element < left ? weight : second.weight * negative_weight, plain.at[element]);
    RT_NO_UNROLL
    for (int row = 0; row < 2; row++) {
        const row_label label = row ? second : first;
        const int place = label.column + (row ? rt_min(left, RT_VECTOR) : -column);
        if (label.column >= 0 && (rt_u32)place < RT_VECTOR)
            mend_positive<BACKWARD>(p, logits, place, label.weight, results);
    }
    return results;
}

template <bool BACKWARD>
RT_FN rt_real take_labelled(const focal_params &p, rt_i64 first, rt_real one_grad)
{
    __shared__ row_label labels[MAX_CHUNK_ROWS];
    thread_vectors logits = load_vectors(p.logits, first);
    thread_vectors grads =
        BACKWARD && !p.has_one_grad ? load_vectors(p.grad_loss, first) : thread_vectors{};
    const int first_column = stage_labels(p, first, labels);
    rt_real sum = 0;
    // Shifting the vectors along costs less than the compiler's time for an unrolled loop.
    RT_NO_UNROLL
    for (int i = 0; i < THREAD_VECTORS; i++) {
        int row = first_column + (i * FOCAL_THREADS + threadIdx.x) * RT_VECTOR;
        const int column = rt_take_small_digit(&row, p.classes);
        const rt_reals results =
            labelled_vector<BACKWARD>(p, rt_widen_vector(logits.at[0]), labels + row, column);
        sum += finish_vector<BACKWARD>(p, first, i, results, grads.at[0], one_grad);
        RT_UNROLL
        for (int next = 1; next < THREAD_VECTORS; next++) {
            logits.at[next - 1] = logits.at[next];
            grads.at[next - 1] = grads.at[next];
        }
    }
    return sum;
}

template <bool BACKWARD> RT_FN rt_real take_chunks(const focal_params &p)
{
    const rt_i64 chunks = rt_ceil_div(p.elements, CHUNK);
    const rt_real one_grad = BACKWARD && p.has_one_grad ? grad_loss_at(&p, 0) : 0;
    rt_real sum = 0;
    for (rt_i64 chunk = blockIdx.x; chunk < chunks; chunk += gridDim.x) {
        // Backward starts at the end, which the forward pass has left in the cache.
        const rt_i64 first = (BACKWARD ? chunks - 1 - chunk : chunk) * CHUNK;
        if (p.is_vectorized && first + CHUNK <= p.elements) {
            sum += p.is_dense ? take_dense<BACKWARD>(p, first, one_grad)
                              : take_labelled<BACKWARD>(p, first, one_grad);
            continue;
        }
        RT_NO_UNROLL
        for (int i = threadIdx.x; i < CHUNK && first + i < p.elements; i += FOCAL_THREADS)
            sum += take_element(&p, first + i, BACKWARD);
    }
    return sum;
}

RT_KERNEL(forward, FOCAL_THREADS, sizeof(rt_scalar) == 4 ? 5 : 4, const focal_params p)
{
    publish_block_sum(p, take_chunks<false>(p));
}

RT_KERNEL(backward, FOCAL_THREADS, 4, const focal_params p)
{
    take_chunks<true>(p);
}
