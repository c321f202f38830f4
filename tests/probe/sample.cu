// Stands for a user's kernel. It compiles in a moment, and has three tiers.
extern "C" __global__ void sample_add(int *sum, int a, int b)
{
    *sum = a + b;
}
