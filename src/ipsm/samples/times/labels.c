// Tells which of two labels is the earlier, by their words, their years or their one number.
#include "ipsm/samples/times/labels.h"

#include "ipsm/samples/times/dates.h"
#include "ipsm/table/table.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ctype.h>
#include <math.h>

static const char DIGITS[] = "0123456789";

static int compare(double first, double second)
{
    return (first > second) - (first < second);
}

// -1 for a word that means the beginning, 1 for one that means a later time, and otherwise 0.
static int meaning_of(const char *label)
{
    static const char *const early[] = {"before", "baseline", "initial", "pre",
                                        "first",  "start",    NULL};
    static const char *const late[] = {"after", "repeat",  "final",     "post", "second",
                                       "end",   "revisit", "follow-up", NULL};
    return (CSLFindString((char **)late, label) >= 0) - (CSLFindString((char **)early, label) >= 0);
}

// The first and last day of the years that a label names. Both are 0 if it names none.
static ipsm_period years_in(const char *label)
{
    ipsm_period all = {0}, year;
    for (size_t digits = 0; (label = strpbrk(label + digits, DIGITS));) {
        digits = strspn(label, DIGITS);
        if (digits == 4 && ipsm_period_parse(CPLSPrintf("%.4s", label), false, &year))
            all = (ipsm_period){all.last ? TILE_MIN(all.first, year.first) : year.first,
                                TILE_MAX(all.last, year.last)};
    }
    return all;
}

// Whether a label may count back in time, as "5 years ago" does.
static bool counts_back(const char *label)
{
    return tile_contains(label, "ago") || tile_contains(label, "before") ||
           tile_contains(label, "prior");
}

// A label such as "year 5" counts from the beginning, which one with a calendar year need not.
static bool counts_on(const char *label)
{
    const char *number = strpbrk(label, DIGITS);
    return number && CPLAtofM(number) > 0 && (number == label || number[-1] != '-') &&
           !years_in(label).last && !counts_back(label);
}

static size_t number_length(const char *text)
{
    size_t length = strspn(text, DIGITS);
    bool decimals = length > 0 && (text[length] == '.' || text[length] == ',') &&
                    isdigit((unsigned char)text[length + 1]);
    return decimals ? length + 1 + strspn(text + length + 1, DIGITS) : length;
}

// The order of labels that differ in one number and in nothing else.
static int order_by_number(const char *a, const char *b)
{
    int order = 0;
    while (*a || *b) {
        size_t lengths[2] = {number_length(a), number_length(b)};
        if (*a == ' ' || *b == ' ') {
            a += *a == ' ';
            b += *b == ' ';
        } else if (lengths[0] > 0 && lengths[1] > 0) {
            double first = CPLAtofM(CPLSPrintf("%.*s", (int)lengths[0], a)),
                   second = CPLAtofM(CPLSPrintf("%.*s", (int)lengths[1], b));
            // "Spring 98" comes before "Spring 05".
            bool two_centuries = lengths[0] == 2 && lengths[1] == 2 && fabs(first - second) > 50;
            if (two_centuries || (order != 0 && first != second))
                return 0;
            order += compare(first, second);
            a += lengths[0];
            b += lengths[1];
        } else if (tolower((unsigned char)*a++) != tolower((unsigned char)*b++)) {
            return 0;
        }
    }
    return order;
}

int ipsm_labels_order(const char *first, const char *second)
{
    if (ipsm_is_number(first) && ipsm_is_number(second))
        return compare(CPLAtofM(first), CPLAtofM(second));
    int meanings[2] = {meaning_of(first), meaning_of(second)};
    if (meanings[0] < 0 && (meanings[1] > 0 || counts_on(second)))
        return -1;
    if (meanings[1] < 0 && (meanings[0] > 0 || counts_on(first)))
        return 1;
    if (counts_back(first) || counts_back(second))
        return 0;
    ipsm_period a = years_in(first), b = years_in(second);
    int order = compare(a.first, b.first);
    return a.last && b.last && order != 0 && order == compare(a.last, b.last)
               ? order
               : order_by_number(first, second);
}
