// Draws the graph for Graphviz, with a cluster for each stage.
//
// A value may be computed in several stages, so a box is named by its node and its stage.
#include "mapalg/plan/stage.h"

static void put_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '&') {
            fputs("&amp;", out);
            continue;
        }
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
}

static void put_label(FILE *out, const ma_node *node)
{
    if (node->kind == MA_READ) {
        put_text(out, node->layer->name);
    } else if (node->kind == MA_CALL) {
        fprintf(out, "%s%s", node->call->operation->name,
                node->call->signature.label[0] ? " " : "");
        put_text(out, node->call->signature.label);
    } else if (node->kind == MA_OFFSET) {
        fprintf(out, "[%d, %d]", node->rows, node->columns);
    } else if (node->kind == MA_RESULT) {
        fprintf(out, "result %d", node->result);
    } else {
        fputs(ma_ops[node->op].name, out);
        for (int a = 0; a < node->count; a++) {
            fputs(a ? ", " : "(", out);
            if (node->arguments[a]->kind == MA_CONSTANT)
                fprintf(out, "%g", node->arguments[a]->value);
            else
                fputc('_', out);
        }
        fputc(')', out);
    }
}

static void draw_node(FILE *out, ma_node *node, int stage, bool stored)
{
    const char *shape = node->kind == MA_READ   ? "cylinder"
                        : node->kind == MA_CALL ? "box"
                        : node->raster          ? "ellipse"
                                                : "plaintext";
    node->stage = stage;
    fprintf(out, "    n%zu_%d [shape=%s, %slabel=\"", node->serial, stage, shape,
            stored ? "peripheries=2, " : "");
    put_label(out, node);
    fputs("\"];\n", out);
}

static void draw_edges(FILE *out, const ma_node *node)
{
    for (int a = 0; a < node->count; a++) {
        const ma_node *from = node->arguments[a];
        if (from->kind != MA_CONSTANT)
            fprintf(out, "  n%zu_%d -> n%zu_%d%s;\n", from->serial, from->stage, node->serial,
                    node->stage, from->raster || node->kind == MA_RESULT ? "" : " [style=dashed]");
    }
}

void ma_stage_draw(const ma_stage *stage, FILE *out)
{
    // Scalars are computed between the stages.
    for (size_t i = 0; i < stage->graph->count; i++) {
        ma_node *node = stage->graph->nodes[i];
        if (!node->raster && node->done && node->stage == 0 && node->kind != MA_CONSTANT) {
            draw_node(out, node, stage->number, false);
            draw_edges(out, node);
        }
    }
    fprintf(out, "  subgraph cluster_%d {\n    label=\"stage %d, ", stage->number, stage->number);
    if (stage->barrier)
        fputs("a barrier\";\n", out);
    else
        fprintf(out, "halo %d\";\n", stage->halo);
    for (size_t i = 0; i < stage->count; i++) {
        ma_node *node = stage->nodes[i];
        const ma_mark *mark = &stage->marks[node->index];
        if (node->kind == MA_READ || mark->computed)
            draw_node(out, node, stage->number, mark->stored);
    }
    fputs("  }\n", out);
    for (size_t i = 0; i < stage->count; i++)
        if (stage->marks[stage->nodes[i]->index].computed)
            draw_edges(out, stage->nodes[i]);
}
