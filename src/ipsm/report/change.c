// What a page says of a change: whether there is one, where, and what it rests on.
#include "ipsm/report/figures.h"

#include <cpl_string.h>
#include <math.h>

enum {
    MOST_ROWS = 100
};

const ipsm_change_result *ipsm_change_of(const ipsm_map_page *work, const ipsm_product_file *map)
{
    for (size_t i = 0; i < work->results->change_count; i++)
        if (work->results->changes[i].file == map)
            return &work->results->changes[i];
    return NULL;
}

// As markup, in bold and with the digits of the verdict's mean.
static const char *amount(ipsm_page *page, double value, const ipsm_verdict *verdict,
                          const char *units)
{
    const char *text =
        tile_arena_format(&page->arena, "<b>%s%s%s</b>", ipsm_rounded(page, value, verdict->mean),
                          *units ? " " : "", ipsm_page_text(page, units));
    return text ? text : "";
}

static const char *direction(const ipsm_verdict *verdict)
{
    return verdict->mean.value > 0 ? "gain" : "loss";
}

static void say_verdict(ipsm_map_page *work, const char *basis, const ipsm_verdict *verdict,
                        const char *units)
{
    ipsm_page *page = &work->page;
    const ipsm_product *product = work->results->product;
    if (isnan(verdict->detectable))
        return;
    ipsm_page_put(page, "<p>%s, the mean change is %s, with an interval from %s. ", basis,
                  amount(page, verdict->mean.value, verdict, units),
                  ipsm_interval_text(page, verdict->mean));
    if (verdict->distinguishable)
        ipsm_page_put(page, "<b>This %s is distinguishable from no change.</b>",
                      direction(verdict));
    else
        ipsm_page_put(page, "<b>This is not distinguishable from no change.</b>");
    ipsm_page_put(page,
                  "</p>\n<ul><li>These samples would detect a true gain or loss of %s in %g%% of "
                  "such surveys. "
                  "A smaller one may well go unnoticed.</li>\n<li>With a probability of %.3g%%, "
                  "the true change is above %s.</li></ul>\n",
                  amount(page, verdict->detectable, verdict, units), 100 * IPSM_POWER,
                  100 * product->settings.exceedance,
                  amount(page, verdict->exceeded, verdict, units));
}

static void show_regions(ipsm_page *page, const ipsm_change_result *change, double probability)
{
    ipsm_page_table(
        page,
        CPLSPrintf("Region|Finding|Probability of a gain|Detectable change|Exceeded with %.3g%%",
                   100 * probability));
    for (size_t i = 0; i < TILE_MIN(change->totals->row_count, MOST_ROWS); i++) {
        const ipsm_verdict *verdict = &change->regions[i];
        if (!isnan(verdict->detectable))
            ipsm_page_put(page, "<tr><td>%s<td>%s<td>%s<td>%s<td>%s</tr>\n",
                          ipsm_page_text(page, change->totals->rows[i].region),
                          verdict->distinguishable ? direction(verdict) : "none shown",
                          ipsm_page_percent(page, verdict->gain),
                          ipsm_rounded(page, verdict->detectable, verdict->mean),
                          ipsm_rounded(page, verdict->exceeded, verdict->mean));
    }
    ipsm_page_end_table(page);
    ipsm_page_put(page, "<p class=\"note\">Each region is judged on its own. Among many regions "
                        "that have not changed, a few will seem to.</p>\n");
}

void ipsm_show_verdict(ipsm_map_page *work, const ipsm_change_result *change)
{
    ipsm_page *page = &work->page;
    const ipsm_product *product = work->results->product;
    const char *units = ipsm_units_of(change->file);
    ipsm_page_put(page, "<h%d>Has it changed?</h%d>\n", work->level, work->level);
    say_verdict(work, "By the sampling design", &change->by_design, units);
    say_verdict(work, "By the map", &change->whole, units);
    if (isnan(change->whole.detectable)) {
        ipsm_page_put(page, "<p>The map has no interval, so it cannot tell.</p>\n");
        return;
    }
    ipsm_page_put(page,
                  "<p class=\"note\">The intervals are for %g%%. They do not cover what the "
                  "surveys may differ in "
                  "besides the soil, such as the laboratory, the season or the corer.</p>\n",
                  100 * product->maps->settings.interval);
    if (change->totals->row_count > 0)
        show_regions(page, change, product->settings.exceedance);
}

static void say_mass(ipsm_page *page, const ipsm_target *target, double mass)
{
    static const char *const references[] = {
        [IPSM_MASS_OF_SITE] = "what each site had in the earlier survey, on average",
        [IPSM_MEAN_MASS] = "the mean of the earlier survey,",
        [IPSM_GIVEN_MASS] = "as given,"};
    if (target->basis == IPSM_FIXED_DEPTH)
        ipsm_page_put(page, "<p>The stocks are by <b>fixed depth</b>. Soil that has loosened will "
                            "seem to have lost, "
                            "and soil that has compacted to have gained.</p>\n");
    else if (target->basis != IPSM_NO_STOCK)
        ipsm_page_put(page,
                      "<p>The stocks are on <b>equivalent soil mass</b>. The reference mass is %s "
                      "%s t/ha of fine earth.</p>\n",
                      references[target->basis], ipsm_page_number(page, mass));
}

void ipsm_show_surveys(ipsm_map_page *work, const ipsm_change_result *change)
{
    ipsm_page *page = &work->page;
    const ipsm_target *target = change->file->map->target;
    const ipsm_survey_figures *surveys = &change->surveys;
    ipsm_page_put(page, "<h%d>The surveys</h%d>\n", work->level, work->level);
    ipsm_page_table(page, "Survey|Samples|Their plain mean");
    for (int later = 0; later < 2; later++)
        ipsm_page_put(
            page, "<tr><td>%s<td>%s<td>%s</tr>\n",
            ipsm_page_text(page,
                           target->times->labels[later ? target->times->to : target->times->from]),
            ipsm_page_number(page, (double)surveys->counts[later]),
            ipsm_page_number(page, surveys->means[later]));
    ipsm_page_put(page, "<tr><td>The change at revisited sites<td>%s<td>%s</tr>\n",
                  ipsm_page_number(page, (double)surveys->revisited),
                  ipsm_page_number(page, surveys->paired_change));
    ipsm_page_end_table(page);
    say_mass(page, target, surveys->reference_mass);
    if (surveys->revisited == 0)
        ipsm_page_put(page, "<p>No site was revisited, so no change was observed that could test "
                            "the map. The limits "
                            "of single cells rest on the model alone, and are wide.</p>\n");
}
