// The program on the README's first screen.
#include "readme.inc"
