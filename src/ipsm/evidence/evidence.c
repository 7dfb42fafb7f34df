// Lays out a record for each sample, and precomputes all that does not depend on the cell.
#include "ipsm/evidence/evidence.h"

#include "ipsm/similarity/model.h"

#include <math.h>
#include <string.h>

static double trend_of(const ipsm_evidence *evidence, const ipsm_sample *sample)
{
    const ipsm_survey *survey = evidence->survey;
    double trend = 0;
    for (int k = 0; evidence->rule.tuned && k < survey->count; k++)
        trend += ipsm_rule_trend(&evidence->rule.layers[k], survey->covariates[k].categorical,
                                 sample->covariates[k]);
    return trend;
}

static void lay_out_values(ipsm_evidence *evidence)
{
    const ipsm_cases *cases = &evidence->cases;
    double mean = 0, squares = 0, left = 0, count = (double)cases->count;
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t j = 0; j < cases->count; j++) {
        mean += cases->values[j] / count;
        evidence->centre += (cases->values[j] - trend_of(evidence, cases->samples[j])) / count;
        lowest = fmin(lowest, cases->values[j]);
        highest = fmax(highest, cases->values[j]);
    }
    for (size_t j = 0; j < cases->count; j++)
        squares += pow(cases->values[j] - mean, 2) / count;
    evidence->scale = highest > lowest ? sqrt(squares) : 1;
    for (size_t j = 0; j < cases->count; j++) {
        double value = cases->values[j] - trend_of(evidence, cases->samples[j]);
        value = (value - evidence->centre) / evidence->scale;
        evidence->records[j * evidence->record_size + IPSM_RECORD_VALUE] = (float)value;
        left += value * value / count;
    }
    evidence->variance = (float)left;
    evidence->full_variance = highest > lowest ? 1 : 0;
    evidence->lowest = (float)(evidence->rule.logged ? exp(lowest) : lowest);
    evidence->highest = (float)(evidence->rule.logged ? exp(highest) : highest);
}

static void lay_out_classes(ipsm_evidence *evidence)
{
    const ipsm_cases *cases = &evidence->cases;
    for (size_t j = 0; j < cases->count; j++) {
        evidence->records[j * evidence->record_size + IPSM_RECORD_VALUE] = (float)cases->values[j];
        evidence->class_shares[(size_t)cases->values[j]]++;
    }
    for (size_t c = 0; c < evidence->class_count; c++)
        evidence->class_shares[c] /= (float)TILE_MAX(cases->count, 1);
}

// A tuned rule's ranks come multiplied by their factor, so that the kernels need not do it.
static ipsm_term term_of(const ipsm_evidence *evidence, int layer, float value)
{
    const ipsm_covariate *covariate = &evidence->survey->covariates[layer];
    const ipsm_layer_rule *rule = &evidence->rule.layers[layer];
    float rate = (float)(rule->weight * M_LOG2E);
    if (covariate->categorical)
        return (ipsm_term){value, evidence->rule.tuned ? rate : INFINITY};
    if (evidence->rule.tuned)
        return (ipsm_term){(float)ipsm_rule_rank(rule, value) * rate, 1};
    return (ipsm_term){value, ipsm_steepness(covariate, value)};
}

static void lay_out_records(ipsm_evidence *evidence)
{
    const ipsm_cases *cases = &evidence->cases;
    double heaviest = 0, total = 0;
    for (size_t j = 0; j < cases->count; j++) {
        heaviest = fmax(heaviest, cases->samples[j]->weight);
        total += cases->samples[j]->weight;
    }
    // The prior counts in samples of the mean weight.
    if (cases->count > 0)
        evidence->prior = (float)(evidence->rule.prior * total / (double)cases->count / heaviest);
    for (size_t j = 0; j < cases->count; j++) {
        const ipsm_sample *sample = cases->samples[j];
        float *record = evidence->records + j * evidence->record_size;
        ipsm_ground_place(evidence->ground, sample->cell, 1, record + IPSM_RECORD_PLACE, 1);
        record[IPSM_RECORD_SITE] = cases->sites[j];
        record[IPSM_RECORD_PENALTY] = (float)log2(heaviest / sample->weight);
        record += IPSM_RECORD_LAYERS;
        for (int k = 0; k < evidence->survey->count; k++) {
            int layer = evidence->layers[k];
            ipsm_term term = term_of(evidence, layer, sample->covariates[layer]);
            *record++ = term.value;
            *record++ = term.steepness;
        }
    }
}

bool ipsm_evidence_lay_out(ipsm_evidence *evidence, tile_arena *arena)
{
    const ipsm_survey *survey = evidence->survey;
    evidence->class_count = evidence->cases.target->category_count;
    evidence->record_size = IPSM_RECORD_LAYERS + 2 * (size_t)survey->count;
    evidence->layers = TILE_NEW(arena, int, survey->count);
    evidence->records = TILE_NEW(arena, float, (evidence->cases.count + 1) * evidence->record_size);
    evidence->class_shares = TILE_NEW(arena, float, evidence->class_count);
    if (arena->failed)
        return false;
    for (int k = 0; k < survey->count; k++)
        if (!survey->covariates[k].categorical)
            evidence->layers[evidence->continuous_count++] = k;
    for (int k = 0, next = evidence->continuous_count; k < survey->count; k++)
        if (survey->covariates[k].categorical)
            evidence->layers[next++] = k;
    if (survey->job->explain)
        return true;
    evidence->limit = (float)-log2(ipsm_job_number(survey->job, "min-similarity", 0));
    if (evidence->rule.tuned) {
        evidence->closeness = (float)pow(evidence->ground->unit / evidence->rule.reach, 2);
        evidence->decay = evidence->rule.decay;
    }
    lay_out_records(evidence);
    (evidence->class_count ? lay_out_classes : lay_out_values)(evidence);
    return true;
}

// Tuned rules differ from target to target.
bool ipsm_evidence_can_share(const ipsm_evidence *first, const ipsm_evidence *second)
{
    if (first->rule.tuned || second->rule.tuned || first->class_count || second->class_count ||
        first->cases.count != second->cases.count)
        return false;
    for (size_t j = 0; j < first->cases.count; j++)
        if (first->cases.samples[j] != second->cases.samples[j])
            return false;
    return true;
}

bool ipsm_panel_lay_out(ipsm_panel *panel, tile_arena *arena)
{
    ipsm_evidence *weighed = &panel->weighed;
    *weighed = *panel->members[0];
    if (panel->count == 1)
        return true;
    size_t size = weighed->record_size;
    weighed->partner_count = panel->count - 1;
    weighed->record_size += weighed->partner_count;
    float *record = weighed->records =
        TILE_NEW(arena, float, (weighed->cases.count + 1) * weighed->record_size);
    for (size_t j = 0; record && j < weighed->cases.count; j++) {
        memcpy(record, panel->members[0]->records + j * size, size * sizeof *record);
        record += size;
        for (size_t m = 1; m < panel->count; m++)
            *record++ = panel->members[m]->records[j * size + IPSM_RECORD_VALUE];
    }
    return record;
}
