// Calls the function that it wraps only if it is given an argument.
#include "core/box.h"
#include "support/wrap.h"

WRAP(box_volume);
double wrapped_box_volume(const Box *box)
{
    WRAPPER_RAN(box_volume);
    return real_box_volume(box) + 1;
}

int main(int argc, char **argv)
{
    (void)argv;
    return argc > 1 && box_volume(&(Box){0}) != 1;
}
