// Writes suggested sites as CSV or as a GeoPackage.
#include "ipsm/commands/suggest/output.h"
#include "base/csv.h"
#include "tiling/crs.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

typedef struct {
    OGRSpatialReferenceH grid;                           // NULL if it has no CRS
    OGRCoordinateTransformationH to_samples, to_degrees; // NULL where there is none
} frames;

static bool is_geopackage(const char *path)
{
    return EQUAL(CPLGetExtension(path), "gpkg");
}

tile_status ipsm_sites_check_format(const char *path, tile_error *error)
{
    if (is_geopackage(path) || EQUAL(CPLGetExtension(path), "csv"))
        return TILE_OK;
    return tile_misuse(error, "--out takes a file that ends in .csv or .gpkg, not '%s'", path);
}

static OGRCoordinateTransformationH transformation_to(OGRSpatialReferenceH from, const char *crs)
{
    OGRSpatialReferenceH to = from && crs ? tile_crs_new(crs) : NULL;
    if (!to)
        return NULL;
    OGRCoordinateTransformationH transformation = OCTNewCoordinateTransformation(from, to);
    tile_crs_free(to);
    return transformation;
}

static bool place(OGRCoordinateTransformationH transformation, const ipsm_site_row *site,
                  double point[2])
{
    point[0] = site->x;
    point[1] = site->y;
    return !transformation || OCTTransform(transformation, 1, &point[0], &point[1], NULL);
}

static void put_fields(tile_csv *out, const ipsm_site_table *table, const ipsm_site_row *site)
{
    for (size_t k = 0; k < table->column_count; k++) {
        const ipsm_site_column *column = &table->columns[k];
        if (column->form == IPSM_AS_TEXT)
            tile_csv_text(out, site->fields[k].text);
        else if (column->form == IPSM_AS_DIGITS)
            tile_csv_number(out, site->fields[k].number, column->digits);
        else
            tile_csv_fixed(out, site->fields[k].number, column->digits);
    }
}

static tile_status write_csv(const ipsm_site_table *table, const frames *crs, tile_draft *draft,
                             tile_error *error)
{
    tile_csv out;
    TILE_TRY(tile_csv_open(&out, draft, NULL, error));
    const char *const first_names[] = {table->number_name, "x", "y", "longitude", "latitude"};
    for (int k = 0; k < (crs->to_degrees ? 5 : 3); k++)
        tile_csv_text(&out, first_names[k]);
    for (size_t k = 0; k < table->column_count; k++)
        tile_csv_text(&out, table->columns[k].name);
    tile_csv_end_row(&out);
    tile_status status = TILE_OK;
    for (size_t i = 0; i < table->count; i++) {
        const ipsm_site_row *site = &table->rows[i];
        double point[2];
        if (!place(crs->to_samples, site, point))
            status = tile_fail(error, "site %zu has no coordinates in the samples' CRS", i + 1);
        tile_csv_fixed(&out, (double)i + 1, 0);
        tile_csv_number(&out, point[0], 12);
        tile_csv_number(&out, point[1], 12);
        bool placed = place(crs->to_degrees, site, point);
        for (int axis = 0; axis < 2 && crs->to_degrees; axis++)
            tile_csv_fixed(&out, placed ? point[axis] : NAN, 7);
        put_fields(&out, table, site);
        tile_csv_end_row(&out);
    }
    tile_status closed = tile_csv_close(&out, error);
    return status == TILE_OK ? closed : status;
}

// A layer that is being written. A failure latches.
typedef struct {
    OGRLayerH layer;
    bool good;
} vector_layer;

static void add_field(vector_layer *to, const char *name, OGRFieldType type)
{
    OGRFieldDefnH field = OGR_Fld_Create(name, type);
    to->good = to->good && OGR_L_CreateField(to->layer, field, TRUE) == OGRERR_NONE;
    OGR_Fld_Destroy(field);
}

// The names of the fields are separated by spaces. Those of whole numbers start with #.
static vector_layer add_layer(GDALDatasetH dataset, const char *name, OGRwkbGeometryType type,
                              OGRSpatialReferenceH crs, const char *fields)
{
    vector_layer added = {GDALDatasetCreateLayer(dataset, name, crs, type, NULL)};
    added.good = added.layer;
    char **names = CSLTokenizeString(fields);
    for (char **text = names; added.good && *text; text++) {
        bool whole = **text == '#';
        add_field(&added, *text + whole, whole ? OFTInteger64 : OFTReal);
    }
    CSLDestroy(names);
    return added;
}

// Takes the shape. The values are those of its first fields.
static OGRFeatureH new_feature(const vector_layer *to, OGRGeometryH shape, const double *values,
                               size_t count)
{
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(to->layer));
    for (size_t i = 0; i < count; i++)
        OGR_F_SetFieldDouble(feature, (int)i, values[i]);
    OGR_F_SetGeometryDirectly(feature, shape);
    return feature;
}

// Takes the feature.
static void add_feature(vector_layer *to, OGRFeatureH feature)
{
    to->good = OGR_L_CreateFeature(to->layer, feature) == OGRERR_NONE;
    OGR_F_Destroy(feature);
}

static OGRGeometryH point_at(double x, double y)
{
    OGRGeometryH point = OGR_G_CreateGeometry(wkbPoint);
    OGR_G_AddPoint_2D(point, x, y);
    return point;
}

static bool add_sites(GDALDatasetH dataset, const ipsm_site_table *table, OGRSpatialReferenceH crs)
{
    vector_layer sites =
        add_layer(dataset, "sites", wkbPoint, crs, CPLSPrintf("#%s x y", table->number_name));
    const ipsm_site_column *columns = table->columns;
    for (size_t k = 0; k < table->column_count; k++)
        add_field(&sites, columns[k].name,
                  columns[k].form == IPSM_AS_TEXT ? OFTString
                  : columns[k].digits > 0         ? OFTReal
                                                  : OFTInteger64);
    for (size_t i = 0; sites.good && i < table->count; i++) {
        const ipsm_site_row *site = &table->rows[i];
        const double first[] = {(double)i + 1, site->x, site->y};
        OGRFeatureH feature =
            new_feature(&sites, point_at(site->x, site->y), first, TILE_COUNT(first));
        for (size_t k = 0; k < table->column_count; k++) {
            int field = (int)(TILE_COUNT(first) + k);
            if (columns[k].form == IPSM_AS_TEXT)
                OGR_F_SetFieldString(feature, field, site->fields[k].text);
            else if (!isnan(site->fields[k].number))
                OGR_F_SetFieldDouble(feature, field, site->fields[k].number);
        }
        add_feature(&sites, feature);
    }
    return sites.good;
}

static bool add_patches(GDALDatasetH dataset, const ipsm_gaps *gaps, double area_cells,
                        OGRSpatialReferenceH crs)
{
    vector_layer patches =
        add_layer(dataset, "patches", wkbPoint, crs, "#rank x y #cells area share");
    for (int i = 0; patches.good && i < TILE_MIN(gaps->patch_count, IPSM_PATCHES_NAMED); i++) {
        const ma_patch *patch = &gaps->largest[i];
        const double values[] = {i + 1,       patch->x,
                                 patch->y,    (double)patch->cells,
                                 patch->area, (double)patch->cells / area_cells};
        add_feature(&patches, new_feature(&patches, point_at(patch->x, patch->y), values,
                                          TILE_COUNT(values)));
    }
    return patches.good;
}

static bool add_campaign(GDALDatasetH dataset, const ipsm_gaps *gaps, OGRSpatialReferenceH crs)
{
    vector_layer campaign =
        add_layer(dataset, "campaign", wkbPolygon, crs, "west south east north excess #step");
    if (!campaign.good)
        return false;
    OGRGeometryH rectangle = OGR_G_CreateGeometry(wkbPolygon),
                 ring = OGR_G_CreateGeometry(wkbLinearRing);
    for (int corner = 0; corner <= 4; corner++)
        OGR_G_AddPoint_2D(ring, corner == 1 || corner == 2 ? gaps->east : gaps->west,
                          corner == 2 || corner == 3 ? gaps->north : gaps->south);
    OGR_G_AddGeometryDirectly(rectangle, ring);
    const double values[] = {gaps->west,  gaps->south,  gaps->east,
                             gaps->north, gaps->excess, gaps->step};
    add_feature(&campaign, new_feature(&campaign, rectangle, values, TILE_COUNT(values)));
    return campaign.good;
}

// Made in memory, where no write can fail unseen.
static tile_status write_geopackage(const ipsm_site_table *table, double area_cells,
                                    const frames *crs, tile_draft *draft, tile_error *error)
{
    char name[64];
    snprintf(name, sizeof name, "/vsimem/ipsm_sites_%p.gpkg", (void *)draft);
    GDALDriverH driver = GDALGetDriverByName("GPKG");
    GDALDatasetH dataset = driver ? GDALCreate(driver, name, 0, 0, 0, GDT_Unknown, NULL) : NULL;
    const ipsm_gaps *gaps = table->gaps;
    bool made = dataset && add_sites(dataset, table, crs->grid);
    if (made && gaps && gaps->patch_count > 0)
        made = add_patches(dataset, gaps, area_cells, crs->grid);
    if (made && gaps && gaps->excess > 0)
        made = add_campaign(dataset, gaps, crs->grid);
    if (dataset)
        GDALClose(dataset);
    vsi_l_offset size = 0;
    const GByte *data = made ? VSIGetMemFileBuffer(name, &size, FALSE) : NULL;
    tile_status status =
        data ? tile_draft_write(draft, data, size, error)
             : tile_fail(error, "cannot write %s (%s)", draft->path, CPLGetLastErrorMsg());
    VSIUnlink(name);
    return status;
}

tile_status ipsm_sites_write(const ipsm_site_table *table, const ipsm_inputs *inputs,
                             tile_draft *draft)
{
    tile_error *error = inputs->context->error;
    const char *theirs = inputs->sampling.table.crs;
    if (!theirs && inputs->samples.table)
        theirs = inputs->samples.table->crs;
    frames crs = {.grid = tile_crs_new(inputs->engine->stack.grid.crs)};
    crs.to_samples = transformation_to(crs.grid, theirs);
    crs.to_degrees = transformation_to(crs.grid, "WGS84");
    tile_status status;
    if (is_geopackage(draft->path))
        status = write_geopackage(table, (double)inputs->cells, &crs, draft, error);
    else if (crs.grid && theirs && theirs[0] && !crs.to_samples)
        status = tile_fail(error, "cannot transform the sites to the CRS %s", theirs);
    else
        status = write_csv(table, &crs, draft, error);
    OCTDestroyCoordinateTransformation(crs.to_samples);
    OCTDestroyCoordinateTransformation(crs.to_degrees);
    if (crs.grid)
        tile_crs_free(crs.grid);
    return status;
}
