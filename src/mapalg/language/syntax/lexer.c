// Cuts a script into tokens.
#include "mapalg/language/syntax/lexer.h"

#include <cpl_conv.h>
#include <math.h>
#include <string.h>

typedef struct {
    const ma_source *source;
    const char *at;
    tile_buffer *tokens;
    size_t count;
    struct {
        const char *start;
        size_t length;
    } indents[MA_MAX_NESTING + 1];
    int level;
    const char *brackets[MA_MAX_NESTING]; // that are open
    int open;
    tile_arena *arena;
    tile_error *error;
} lexer;

static const char DIGITS[] = "0123456789";

static const char *const keywords[] = {"and",    "as",     "assert", "break", "continue", "def",
                                       "elif",   "else",   "false",  "for",   "from",     "if",
                                       "in",     "import", "not",    "null",  "or",       "pass",
                                       "return", "true",   "while",  "True",  "False"};

// The longer come first.
static const char *const signs[] = {
    "**=", "//=", "**", "//", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "+", "-",
    "*",   "/",   "%",  "<",  ">",  "=",  "(",  ")",  "[",  "]",  ",",  ":",  ";",  "."};

// What other languages and word processors put where these signs belong.
static const struct {
    const char *sign, *advice;
} strangers[] = {{"&", "write `and`"},
                 {"|", "write `or`"},
                 {"!", "write `not`"},
                 {"~", "write `not`"},
                 {"^", "write ** for a power"},
                 {"?", "write where(condition, a, b)"},
                 {"{", "a list takes square brackets, and a block a colon and indentation"},
                 {"\xE2\x80\x9C", "write plain quotes"},
                 {"\xE2\x80\x98", "write plain quotes"},
                 {"\xE2\x80\x93", "write a plain minus"},
                 {"\xE2\x88\x92", "write a plain minus"},
                 {"\xC2\xA0", "write a plain space"}};

static ma_location place_of(const lexer *lex, const char *at)
{
    return (ma_location){lex->source, (size_t)(at - lex->source->text)};
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

// Any alphabet will do. In UTF-8, C2 and E2 lead the punctuation and the symbols.
static size_t word_length(const char *text)
{
    const unsigned char *c = (const unsigned char *)text;
    while (*c == '_' || is_digit((char)*c) || ((*c | 32) >= 'a' && (*c | 32) <= 'z') ||
           (*c >= 0x80 && *c != 0xC2 && *c != 0xE2))
        c++;
    return (size_t)((const char *)c - text);
}

static const char *keyword(const char *text, size_t length)
{
    for (size_t i = 0; i < TILE_COUNT(keywords); i++)
        if (strlen(keywords[i]) == length && starts_with(text, keywords[i]))
            return keywords[i];
    return NULL;
}

// number = (digits ("." digits?)? | "." digits) (("e" | "E") ("+" | "-")? digits)?
static size_t number_length(const char *text)
{
    const char *end = text + strspn(text, DIGITS);
    if (*end == '.' && (end > text || is_digit(end[1])))
        end += 1 + strspn(end + 1, DIGITS);
    if (end > text && (*end == 'e' || *end == 'E')) {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (is_digit(*exponent))
            end = exponent + strspn(exponent, DIGITS);
    }
    return (size_t)(end - text);
}

bool ma_is_name(const char *text)
{
    size_t length = word_length(text);
    return length > 0 && !text[length] && !is_digit(text[0]) && !keyword(text, length);
}

bool ma_is_number(const char *text, double *number)
{
    const char *digits = text + (*text == '-' || *text == '+');
    *number = CPLAtof(text);
    return *digits && !digits[number_length(digits)] && isfinite(*number);
}

// Adds a token for the next `length` bytes.
static tile_status emit(lexer *lex, ma_token token, size_t length)
{
    ma_token *tokens = tile_buffer_reserve(lex->tokens, (lex->count + 1) * sizeof token);
    if (!tokens || lex->arena->failed)
        return tile_no_memory(lex->error);
    token.offset = place_of(lex, lex->at).offset;
    tokens[lex->count++] = token;
    lex->at += length;
    return TILE_OK;
}

// Margins are compared as text, so that nothing depends on how wide a tab is.
static tile_status indentation(lexer *lex)
{
    const char *start = lex->at;
    size_t length = strspn(start, " \t");
    lex->at += length;
    if (*lex->at == '\n' || *lex->at == '#' || !*lex->at)
        return TILE_OK;
    ma_location place = place_of(lex, lex->at);
    size_t before = lex->indents[lex->level].length;
    if (strncmp(start, lex->indents[lex->level].start, TILE_MIN(length, before)) != 0)
        return ma_fail_at(place, lex->error, "the indentation mixes tabs and spaces");
    if (length > before) {
        if (lex->level == MA_MAX_NESTING)
            return ma_fail_at(place, lex->error, "this is nested more than %d deep",
                              MA_MAX_NESTING);
        lex->indents[++lex->level].start = start;
        lex->indents[lex->level].length = length;
        return emit(lex, (ma_token){MA_TOKEN_INDENT}, 0);
    }
    for (; length < lex->indents[lex->level].length; lex->level--)
        TILE_TRY(emit(lex, (ma_token){MA_TOKEN_DEDENT}, 0));
    if (length != lex->indents[lex->level].length)
        return ma_fail_at(place, lex->error, "the indentation matches no block above");
    return TILE_OK;
}

static tile_status newline(lexer *lex)
{
    const ma_token *tokens = lex->tokens->data;
    if (!lex->open && lex->count > 0 && tokens[lex->count - 1].kind != MA_TOKEN_NEWLINE)
        TILE_TRY(emit(lex, (ma_token){MA_TOKEN_NEWLINE}, 0));
    lex->at++;
    return lex->open ? TILE_OK : indentation(lex);
}

static tile_status string(lexer *lex)
{
    static const char escapes[] = "nt\\\"'", meanings[] = "\n\t\\\"'";
    const char *quote = lex->at;
    size_t quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
    const char *end = quote + quotes;
    for (; strncmp(end, quote, quotes) != 0; end += *end == '\\' ? 2 : 1)
        if (!*end || (*end == '\n' && quotes == 1))
            return ma_fail_at(place_of(lex, quote), lex->error, "this string is never closed");
    char *text = TILE_NEW(lex->arena, char, end - quote), *next = text;
    for (const char *c = quote + quotes; text && c < end; c++) {
        const char *escape = *c == '\\' ? strchr(escapes, c[1]) : NULL;
        *next++ = *(escape ? &meanings[escape - escapes] : c);
        c += escape != NULL;
    }
    return emit(lex, (ma_token){MA_TOKEN_TEXT, .text = text}, (size_t)(end - quote) + quotes);
}

static const char *spelling(lexer *lex, size_t length)
{
    return tile_arena_format(lex->arena, "%.*s", (int)length, lex->at);
}

static tile_status number(lexer *lex, size_t length)
{
    ma_token token = {MA_TOKEN_NUMBER};
    const char *text = spelling(lex, length + word_length(lex->at + length));
    if (text && (!ma_is_number(text, &token.number) || lex->at[length] == '.'))
        return ma_fail_at(place_of(lex, lex->at), lex->error, "this is not a valid number");
    return emit(lex, token, length);
}

static tile_status word(lexer *lex, size_t length)
{
    if (starts_with(lex->at, "f\"") || starts_with(lex->at, "f'"))
        return ma_fail_at(place_of(lex, lex->at), lex->error,
                          "there are no f-strings; write \"ndvi_\" + str(year)");
    const char *reserved = keyword(lex->at, length);
    return emit(lex,
                reserved ? (ma_token){MA_TOKEN_SIGN, .text = reserved}
                         : (ma_token){MA_TOKEN_NAME, .text = spelling(lex, length)},
                length);
}

static tile_status sign(lexer *lex)
{
    ma_location place = place_of(lex, lex->at);
    if (*lex->at == '(' || *lex->at == '[') {
        if (lex->open == MA_MAX_NESTING)
            return ma_fail_at(place, lex->error, "this is nested more than %d deep",
                              MA_MAX_NESTING);
        lex->brackets[lex->open++] = lex->at;
    } else if (*lex->at == ')' || *lex->at == ']') {
        if (!lex->open || *lex->brackets[--lex->open] != (*lex->at == ')' ? '(' : '['))
            return ma_fail_at(place, lex->error, "this %c has no partner", *lex->at);
    }
    for (size_t i = 0; i < TILE_COUNT(signs); i++)
        if (starts_with(lex->at, signs[i]))
            return emit(lex, (ma_token){MA_TOKEN_SIGN, .text = signs[i]}, strlen(signs[i]));
    for (size_t i = 0; i < TILE_COUNT(strangers); i++)
        if (starts_with(lex->at, strangers[i].sign))
            return ma_fail_at(place, lex->error, "unexpected character; %s", strangers[i].advice);
    return ma_fail_at(place, lex->error, "unexpected character");
}

static tile_status next_token(lexer *lex)
{
    const char *at = lex->at;
    if (*at == '\n')
        return newline(lex);
    if (*at == '"' || *at == '\'')
        return string(lex);
    if (number_length(at))
        return number(lex, number_length(at));
    if (word_length(at))
        return word(lex, word_length(at));
    lex->at += *at == '#'                         ? strcspn(at, "\n")
               : starts_with(at, "\\\n") && at[2] ? 2
                                                  : strspn(at, " \t");
    return lex->at > at ? TILE_OK : sign(lex);
}

tile_status ma_tokenise(const ma_source *source, tile_buffer *tokens, tile_arena *arena,
                        tile_error *error)
{
    lexer lex = {source, source->text, tokens, .indents = {{""}}, .arena = arena, .error = error};
    TILE_TRY(indentation(&lex));
    while (*lex.at)
        TILE_TRY(next_token(&lex));
    if (lex.open)
        return ma_fail_at(place_of(&lex, lex.brackets[lex.open - 1]), error,
                          "this %c is never closed", *lex.brackets[lex.open - 1]);
    lex.at--; // errors at the end point at the last line
    for (; lex.level > 0; lex.level--)
        TILE_TRY(emit(&lex, (ma_token){MA_TOKEN_DEDENT}, 0));
    return emit(&lex, (ma_token){MA_TOKEN_END}, 0);
}
