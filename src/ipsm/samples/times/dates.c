// Reads 2015, 2015.4, 2015-05, 2015-05-12T10:30, 20150512, 12.05.2015, 5/12/15, 12 May 2015 and the
// day numbers of spreadsheets.
#include "ipsm/samples/times/dates.h"

#include "ipsm/table/table.h"

#include <cpl_conv.h>

#include <ctype.h>
#include <math.h>
#include <time.h>

enum {
    FIRST_YEAR = 1800,
    LAST_YEAR = 2200,
    // Spreadsheets count days from 1900. These are in 1970 and 2119.

    SERIAL_OF_1970 = 25569,
    LAST_SERIAL = 80000
};

// A month or day of -1 stands for all of them.
static bool set_period(ipsm_period *period, int year, int month, int day)
{
    if (year < FIRST_YEAR || year > LAST_YEAR || month == 0 || month > 12 || day == 0 ||
        day > IPSM_MONTH)
        return false;
    period->first = year * IPSM_YEAR + TILE_MAX(month - 1, 0) * IPSM_MONTH + TILE_MAX(day - 1, 0);
    period->last = period->first + (month < 0 ? IPSM_YEAR : day < 0 ? IPSM_MONTH : 1) - 1;
    return true;
}

static bool parse_number(double number, ipsm_period *period)
{
    if (!(number >= FIRST_YEAR && number < 1e8))
        return false;
    int whole = (int)number, day = (int)((number - whole) * IPSM_YEAR);
    if (whole <= LAST_YEAR)
        return number == whole
                   ? set_period(period, whole, -1, -1)
                   : set_period(period, whole, day / IPSM_MONTH + 1, day % IPSM_MONTH + 1);
    if (whole < SERIAL_OF_1970 || whole > LAST_SERIAL)
        return set_period(period, whole / 10000, whole / 100 % 100, whole % 100);
    struct tm date;
    time_t seconds = (time_t)(whole - SERIAL_OF_1970) * 86400;
    gmtime_r(&seconds, &date);
    return set_period(period, date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
}

// From 1, or 0 if the word is none.
static int month_named(const char *word, size_t length)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (int month = 0; month < 12 && length >= 3; month++)
        if (EQUALN(word, names[month], length))
            return month + 1;
    return 0;
}

static int full_year(int year)
{
    return year >= 100 ? year : year + (year < 60 ? 2000 : 1900);
}

bool ipsm_period_parse(const char *text, bool month_first, ipsm_period *period)
{
    if (ipsm_is_number(text) && strspn(text, "0123456789") >= 4 &&
        strchr(text, '.') == strrchr(text, '.'))
        return parse_number(CPLAtofM(text), period);
    int numbers[3], count = 0, month = 0;
    // A time of day may follow the three parts.
    while (*text && count + (month > 0) < 3) {
        size_t digits = strspn(text, "0123456789"), letters = 0;
        while (isalpha((unsigned char)text[letters]))
            letters++;
        if (digits > 0 && digits <= 4)
            numbers[count++] = (int)CPLScanLong(text, (int)digits);
        else if (month || !(month = month_named(text, letters)))
            return false;
        text += digits + letters;
        text += strspn(text, " -/.,");
    }
    if (count + (month > 0) < 2 || (*text && !strchr(text, ':')))
        return false;
    bool year_first = numbers[0] > IPSM_MONTH;
    int year = numbers[year_first ? 0 : count - 1], other = numbers[year_first ? count - 1 : 0];
    if (month)
        return set_period(period, full_year(year), month, count > 1 ? other : -1);
    if (count == 2)
        return set_period(period, year, other, -1);
    return year_first || !month_first ? set_period(period, full_year(year), numbers[1], other)
                                      : set_period(period, full_year(year), other, numbers[1]);
}
