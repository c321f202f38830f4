// Linked before and after a twin's object on Windows, where the .bss of a DLL also holds the C
// runtime's state. What lies between the two markers is the twin's shared memory.
extern "C" {
char MARKER[1];
}
