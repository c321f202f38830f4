// Scales box coordinates. Like all kernel source, it includes no standard or CUDA header.
extern "C" __global__ void scale_boxes(float *coordinates, int count, float factor)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        coordinates[i] *= factor;
}
