// Lengths and areas on the ellipsoid.
#include "mapalg/operations/position/geodesy.h"

#include "tiling/base/pool.h"
#include "tiling/crs.h"

#include <math.h>

ma_geodesy ma_geodesy_of(const tile_grid *grid)
{
    const double *t = grid->transform;
    ma_geodesy earth = {.unit = 1, .top = t[3], .width = fabs(t[1]), .height = t[5]};
    if (!grid->crs || !grid->crs[0])
        return earth;
    tile_gdal_enter();
    OGRSpatialReferenceH crs = tile_crs_new(grid->crs);
    if (crs && OSRIsGeographic(crs)) {
        earth.angular = true;
        earth.unit = OSRGetAngularUnits(crs, NULL);
        earth.radius = OSRGetSemiMajor(crs, NULL);
        earth.eccentricity2 = 1 - pow(OSRGetSemiMinor(crs, NULL) / earth.radius, 2);
    } else if (crs) {
        earth.unit = OSRGetLinearUnits(crs, NULL);
    }
    tile_crs_free(crs);
    tile_gdal_leave();
    return earth;
}

static double latitude(const ma_geodesy *earth, double row)
{
    return fmax(-M_PI_2, fmin((earth->top + row * earth->height) * earth->unit, M_PI_2));
}

static double squeeze(const ma_geodesy *earth, double angle)
{
    return 1 - earth->eccentricity2 * sin(angle) * sin(angle);
}

double ma_true_width(const ma_geodesy *earth, int row)
{
    double angle = latitude(earth, row + 0.5);
    double radius = earth->angular ? earth->radius * cos(angle) / sqrt(squeeze(earth, angle)) : 1;
    return radius * earth->width * earth->unit;
}

double ma_true_height(const ma_geodesy *earth, int row)
{
    double bend = (1 - earth->eccentricity2) / pow(squeeze(earth, latitude(earth, row + 0.5)), 1.5);
    return (earth->angular ? earth->radius * bend : 1) * fabs(earth->height) * earth->unit;
}

// Between the equator and a latitude, for each radian of longitude.
static double belt(const ma_geodesy *earth, double angle)
{
    double e = sqrt(earth->eccentricity2), s = sin(angle);
    double terms = s / squeeze(earth, angle) + (e > 0 ? atanh(e * s) / e : s);
    return earth->radius * earth->radius * (1 - e * e) * terms / 2;
}

double ma_true_area(const ma_geodesy *earth, int row)
{
    if (!earth->angular)
        return ma_true_width(earth, row) * ma_true_height(earth, row);
    return fabs(belt(earth, latitude(earth, row)) - belt(earth, latitude(earth, row + 1.0))) *
           earth->width * earth->unit;
}
