// The letters of pictures, so that those need no font on the machine.
#pragma once

#include <stdbool.h>

enum {
    IPSM_LETTER_WIDTH = 10,
    IPSM_LETTER_HEIGHT = 20
};

// Whether a pixel of a letter, given as its Unicode number, is inked. One that the font lacks is
// drawn as a question mark.
bool ipsm_letter_inked(unsigned letter, int column, int row);
