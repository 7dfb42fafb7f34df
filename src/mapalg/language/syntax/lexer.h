// Tokens, with indentation turned into tokens too.
#pragma once

#include "mapalg/language/syntax/source.h"

enum {
    MA_MAX_NESTING = 100 // of blocks, and of brackets and operators
};

typedef enum {
    MA_TOKEN_END,
    MA_TOKEN_NEWLINE,
    MA_TOKEN_INDENT,
    MA_TOKEN_DEDENT,
    MA_TOKEN_NAME,
    MA_TOKEN_SIGN, // punctuation or a keyword
    MA_TOKEN_NUMBER,
    MA_TOKEN_TEXT,
} ma_token_kind;

typedef struct {
    ma_token_kind kind;
    size_t offset;
    const char *text; // of a name or sign, and a string without its quotes and escapes
    double number;
} ma_token;

// Fills the buffer with tokens, the last of them MA_TOKEN_END. Their texts are in the arena.
tile_status ma_tokenise(const ma_source *source, tile_buffer *tokens, tile_arena *arena,
                        tile_error *error);

// Whether a script could use the text as a variable.
bool ma_is_name(const char *text);
// Whether all of the text is a decimal number, with a sign if any.
bool ma_is_number(const char *text, double *number);
