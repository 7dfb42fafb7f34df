// The maps on a prediction's page, with their captions and notes.
#include "ipsm/report/figures.h"

#include <math.h>

enum {
    FEW_CLASSES = 12
};

static const char *explanation(size_t result)
{
    static const char *const notes[IPSM_PROBABILITY] = {
        [IPSM_UNCERTAINTY] =
            "1 minus the greatest similarity: high where no sample stands for the place.",
        [IPSM_MEAN] =
            "The prediction is a median, which is lower. Means and totals come from this map.",
        [IPSM_LIMITING] =
            "The covariate in which a cell differs most from its most similar sample.",
        [IPSM_EFFECTIVE] = "How many samples of equal weight a prediction rests on.",
        [IPSM_CONFUSION] = "0 where one class is certain, and 1 where the two likeliest are tied.",
    };
    return result < IPSM_PROBABILITY ? notes[result] : NULL;
}

static void open_figure(ipsm_page *page, const char *style, const char *caption,
                        const ipsm_product_file *map)
{
    ipsm_page_put(page, "<figure%s><figcaption>%s <small>%s</small></figcaption>\n", style,
                  ipsm_page_text(page, caption), ipsm_page_text(page, ipsm_units_of(map)));
}

void ipsm_show_map(ipsm_map_page *work, const ipsm_product_file *map, ipsm_map_place place)
{
    ipsm_page *page = &work->page;
    if (!ipsm_results_cells(work->results, map))
        return;
    ipsm_map_view view = ipsm_results_view(work->results, map, &page->arena);
    view.large = place == IPSM_LEADING;
    view.regions = view.large ? &work->results->product->regions : NULL;
    open_figure(page, view.large ? " class=\"lead\"" : "",
                place == IPSM_BESIDE ? ipsm_results_caption(work->results, map)
                                     : map->output.description,
                map);
    ipsm_page_map(page, &view);
    const char *note = explanation(map->map->result);
    if (note)
        ipsm_page_put(page, "<p class=\"note\">%s</p>\n", note);
    ipsm_page_put(page, "</figure>\n");
}

void ipsm_show_samples(ipsm_map_page *work, const ipsm_product_file *map)
{
    ipsm_page *page = &work->page;
    const ipsm_samples *samples = &work->results->product->inputs->samples;
    const ipsm_target *target = map->map->target;
    size_t shown = TILE_MIN(samples->count, work->most_points);
    ipsm_point *points = TILE_NEW(&page->arena, ipsm_point, shown);
    if (!points)
        return;
    ipsm_map_view view = ipsm_results_view(work->results, map, &page->arena);
    view.area = view.area ? view.area : view.cells;
    view.cells = NULL;
    view.points = points;
    const ipsm_change_result *change = ipsm_change_of(work, map);
    bool unobserved = change && change->surveys.revisited == 0;
    for (size_t n = 0; n < shown; n++) {
        size_t i = ipsm_nth_shown(n, shown, samples->count);
        // Where no change was observed, grey dots show the sites.
        if (!isnan(target->values[i]) || (unobserved && !isnan(target->visits[i])))
            points[view.point_count++] =
                (ipsm_point){samples->items[i].x, samples->items[i].y, target->values[i]};
    }
    open_figure(page, "", "The samples", map);
    // The legend of classes is that of the map itself.
    view.without_keys = view.class_count > FEW_CLASSES;
    ipsm_page_map(page, &view);
    if (!unobserved)
        ipsm_page_put(page, "<p class=\"note\">Each dot has the map's colour for what was observed "
                            "there.</p>\n");
    ipsm_show_thinning(page, shown, samples->count);
    ipsm_page_put(page, "</figure>\n");
}
