// Years and dates, as people and spreadsheets write them.
#pragma once

#include <stdbool.h>

// A date is a count of days in a calendar whose months all have 31, which keeps their order.
enum {
    IPSM_MONTH = 31,
    IPSM_YEAR = 12 * IPSM_MONTH
};

// The first and last day that a text can mean, such as those of a whole year.
typedef struct {
    int first, last;
} ipsm_period;

// False if the text is no year, month or date. `month_first` settles texts such as 03/04/2015.
bool ipsm_period_parse(const char *text, bool month_first, ipsm_period *period);
