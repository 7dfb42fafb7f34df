// A run of `predict`: products, and the fits that they share. All have one engine and one pass.
#pragma once

#include "ipsm/commands/commands.h"

// Products that differ only in their targets and files come from one fit.
typedef struct {
    ipsm_job *job;  // of its first product
    char **targets; // of all its products, if it has several; otherwise NULL
    bool needed;    // by a product that is not finished
    ipsm_inputs inputs;
    ipsm_maps maps;
    ipsm_uncovered uncovered;
    // Its inputs have a context of their own, by which their notes are told from those of other
    // fits.
    struct ipsm_predict_run *run;
    tile_observer observer;
    tile_context context;
} ipsm_shared_fit;

typedef struct {
    ipsm_job *job;
    ipsm_shared_fit *fit;
    ipsm_product product;
    ipsm_design design;
    // For a change between surveys that had draws of their own, `design` is that of the later one.
    ipsm_design earlier_design;
} ipsm_requested_product;

typedef struct ipsm_predict_run {
    const ipsm_request *request;
    ipsm_job *host; // the first job, whose engine it is
    ipsm_store store;
    ipsm_requested_product *products;
    ipsm_requested_product **pending; // those that were not finished before
    ipsm_shared_fit *fits;
    size_t count, pending_count, fit_count;
    tile_buffer note_owners; // by note of the host: the fit that it is about, or NULL for all
    tile_buffer own_notes;   // those of the latest ipsm_product_facts
} ipsm_predict_run;

// open.c: opens the inputs, and describes every product.
tile_status ipsm_run_open(ipsm_predict_run *run);
// Leaves each product's report with its job.
void ipsm_run_close(ipsm_predict_run *run);

// notes.c
const tile_context *ipsm_fit_context(ipsm_predict_run *run, ipsm_shared_fit *fit);
// The facts of the run so far, with only the notes that concern this product.
ipsm_run_facts ipsm_product_facts(ipsm_predict_run *run, const ipsm_requested_product *requested);

// pass.c
// All bands of rows, as a team shares them out. NULL for a process on its own.
tile_status ipsm_run_share_rows(ipsm_predict_run *run, const tile_row_partition **partition);
// Computes and writes what is missing of the maps of all pending products, in one pass.
tile_status ipsm_run_compute(ipsm_predict_run *run);

// design.c: reads the design of the product's samples, if they have one, before they are screened.
tile_status ipsm_product_read_design(ipsm_requested_product *requested);
// Adds the design's estimates to results that have their validations.
tile_status ipsm_product_estimate_by_design(ipsm_store *store, ipsm_requested_product *requested,
                                            ipsm_results *results);

// change.c: adds to results that have their totals, and any estimates by design.
tile_status ipsm_product_judge_changes(ipsm_store *store, ipsm_results *results);

// present.c: these write each map's style and picture, and report.html, into the work folder.
tile_status ipsm_product_write_extras(ipsm_store *store, ipsm_product *product,
                                      const ipsm_results *results);
tile_status ipsm_product_write_page(ipsm_store *store, ipsm_product *product,
                                    const ipsm_results *results);

// sharing.c: `text` is that of --shard, or NULL.
tile_status ipsm_read_shard(const char *text, int *shard, int *shards, tile_error *error);
