// Sums the covariances k of cells with the sites of their square:
//
//     prediction = sum over sites of  k * sum over corners of  share * dual weight
//
// A work-item takes WIDTH cells through its square's list, SITES at a time, for AT_ONCE of the
// COLUMNS in each pass. The first pass also sums the similarities, for each missing-data pattern.
//
//     in, out               rows x cells
//     entries               entries x 5                   a site, and its row at each corner
//     records               sites x RECORD
//     masks_and_residuals   sites x (PATTERNS + TARGETS)
//     dual_weights          rows x COLUMNS

enum {
    SITES = 6
};
enum {
    BEST_ENVIRONMENT,
    BEST_SIMILARITY,
    BEST_SITE,
    SIMILARITIES,
    SQUARES,
    FOURTH_POWERS,
    LEAST_DISTANCE,
    PATTERN_ROWS
};

#define OUT(row) out[(long)(row)*stride + item]

// A GPU's rsqrt is one instruction, and OpenCL bounds its error.
#define ROOT(x) ((x)*rsqrt(x))

kernel void krige(global const cells *restrict in, global cells *restrict out, int stride,
                  int count, int pass, global const int *restrict entries,
                  global const float *restrict records,
                  global const float *restrict masks_and_residuals,
                  global const float *restrict dual_weights, global const float *restrict constants)
{
    long item = get_global_id(0);
    if (item >= count)
        return;
    int4 range = ((global const int4 *)in)[item * WIDTH / 16];
    in += stride;
#if COVARIATES <= 32
    cells features[COVARIATES];
    EACH (k, COVARIATES)
        features[k] = IN(IN_FEATURES + k);
#endif
    cells east = IN(0), north = IN(1), up = IN(2), norm = IN(IN_NORM) + ROUNDING * ROUNDING;
    cells shares[CORNERS], sums[AT_ONCE], errors[TARGETS], found[PATTERNS][PATTERN_ROWS];
    EACH (c, CORNERS)
        shares[c] = IN(IN_CORNERS + c);
    EACH (t, AT_ONCE)
        sums[t] = 0;
    EACH (t, TARGETS)
        errors[t] = 0;
    EACH (p, PATTERNS)
        EACH (row, PATTERN_ROWS)
            found[p][row] = row == LEAST_DISTANCE ? NO_DISTANCE : 0;

    for (int first = range.x; first < range.y; first += SITES) {
        cells products[SITES];
        global const float *record[SITES];
        EACH (j, SITES) {
            products[j] = 0;
            record[j] = records + (long)entries[5L * (first + j)] * RECORD;
        }
        UNROLL for (int k = 0; k < QUANTITIES; k++)
        {
            cells feature = FEATURE(k);
            EACH (j, SITES)
                products[j] += feature * record[j][SITE_FEATURES + k];
        }
        UNROLL for (int k = QUANTITIES; k < COVARIATES; k++)
        {
            cells code = FEATURE(k), rate = constants[CLASS_RATES + k - QUANTITIES];
            EACH (j, SITES)
                products[j] += select((cells)0, rate, code == record[j][SITE_FEATURES + k]);
        }
        EACH (j, SITES) {
            global const int *entry = entries + 5L * (first + j);
            cells square = fmax(norm + record[j][SITE_NORM] - 2 * products[j], ROUNDING * ROUNDING);
            cells environment = exp2(M_LOG2E_F * (ROUNDING - ROOT(square)));
            cells x = east - record[j][0], y = north - record[j][1], z = up - record[j][2];
            cells d = x * x + y * y + z * z + 1e-20f;
            d = ROOT(d);
            cells environmental = 0, others = 0;
            EACH (t, TERMS) {
                cells term = constants[SILLS + t];
                if (SPATIAL >> t & 1)
                    term *= exp2(d * constants[DECAYS + t]);
                if (ENVIRONMENTAL >> t & 1)
                    environmental += term;
                else
                    others += term;
            }
            cells similarity = environment * environmental + others;
            cells covariance =
                similarity + constants[LINEAR_COEFFICIENT] * products[j] + CONSTANT_TERM;
            EACH (t, AT_ONCE) {
                cells dual_weight = 0;
                EACH (c, CORNERS)
                    dual_weight += shares[c] * dual_weights[(long)entry[1 + c] * COLUMNS +
                                                            min(pass * AT_ONCE + t, COLUMNS - 1)];
                sums[t] += dual_weight * covariance;
            }
            if (COLUMNS > AT_ONCE && pass > 0)
                continue;

            // A site's similarity counts by the share of the corners that list it, and its distance
            // is stretched as that share falls.
            cells share = 0;
            EACH (c, CORNERS)
                share += shares[c] * (entry[1 + c] != 0 ? 1.0f : 0.0f);
            similarity = fmax(similarity * share * constants[PER_TOTAL_SILL], 0x1p-24f);
            global const float *masks = masks_and_residuals + (long)entry[0] * (PATTERNS + TARGETS);
            global const float *residual_sizes = masks + PATTERNS;
            cells squared = similarity * similarity, fourth = squared * squared;
            EACH (p, PATTERNS) {
                float present = masks[p] > 0 ? 1.0f : 0.0f;
                found[p][BEST_ENVIRONMENT] =
                    fmax(found[p][BEST_ENVIRONMENT], environment * share * present);
                if (DIAGNOSTICS) {
                    found[p][BEST_SITE] = select(found[p][BEST_SITE], (cells)((float)entry[0]),
                                                 similarity * present > found[p][BEST_SIMILARITY]);
                    found[p][SIMILARITIES] += similarity * present;
                }
                if (FULL) {
                    found[p][BEST_SIMILARITY] =
                        fmax(found[p][BEST_SIMILARITY], similarity * present);
                    found[p][SQUARES] += squared * present;
                    found[p][FOURTH_POWERS] += fourth * masks[p];
                    found[p][LEAST_DISTANCE] =
                        fmin(found[p][LEAST_DISTANCE],
                             d * (4 - 3 * share) + (1 - present) * NO_DISTANCE);
                }
            }
            if (FULL)
                EACH (t, TARGETS)
                    errors[t] += fourth * residual_sizes[t];
        }
    }

    EACH (t, AT_ONCE)
        OUT(min(pass * AT_ONCE + t, COLUMNS - 1)) = sums[t];
    if (pass > 0)
        return;
    EACH (t, TARGETS)
        OUT(COLUMNS + t) = errors[t];
    EACH (p, PATTERNS)
        EACH (row, PATTERN_ROWS)
            OUT(COLUMNS + TARGETS + p * PATTERN_ROWS + row) = found[p][row];
}
