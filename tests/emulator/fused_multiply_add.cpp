// For twins on Windows. mingw-w64's own fmaf rounds more than once, and a GPU's does not.
extern "C" float fmaf(float a, float b, float sum)
{
    asm("vfmadd231ss %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}
