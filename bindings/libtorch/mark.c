/* An empty library. rtdet.torch loads it, and register.c looks whether it is loaded. */
typedef int nothing;
