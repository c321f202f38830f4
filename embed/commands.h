/* The packer's two commands. Each takes the arguments after its name, says on stderr what went
 * wrong, and returns whether it succeeded. */
#ifndef RT_COMMANDS_H
#define RT_COMMANDS_H

#include "runtime/text.h"

bool compile_command(int argc, char **argv);
bool link_command(int argc, char **argv);

#endif
