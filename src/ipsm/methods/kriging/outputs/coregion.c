// The matrices B and N of outputs.h, from the parameters that the search moves. Each is
//
//     T L L' T'            and its derivative by L is 2 T' G T L, where G is that by its entries
//
// L is lower triangular, with a first entry of 1, since the sills and the nugget set the scale. Its
// other entries are the parameters; those on the diagonal are so as logarithms. T makes the surveys
// of their common level and the steps from each to the next, so that the size of a step is one
// parameter, however small it is. For the helpers, T is the identity.
//
//     T, L         outputs x outputs
//     parameters   those of B and then those of N, row by row
//
// Reference: Bonilla, Chai and Williams (2008), Multi-task Gaussian process prediction.
#include "ipsm/methods/kriging/outputs/outputs.h"

#include <math.h>
#include <string.h>

// The variance of an output's unknown mean.
static const double OFFSET = 0.5;
// The priors of a step's SD against that of the level, in B and in N. Without revisits nothing
// tells how much of the nugget a second visit would repeat, and this takes it to be half.
static const double STEP_MEDIANS[] = {0.35, 1.15}, STEP_SD = 1;
// The SDs of the other priors.
static const double STEP_WITH_LEVEL = 0.15, HELPER_LOADING = 0.3, HELPER_REST = 0.5;
// The most of a helper's variance that the earlier outputs explain at the start.
static const double MOST_EXPLAINED = 0.9;

static int parameters_of_one(const ipsm_joint *joint)
{
    return joint->count * (joint->count + 1) / 2 - 1;
}

// The Cholesky factor of the helpers' correlations, in which the level stands for the target.
static void factor_correlations(const ipsm_joint *joint, ipsm_output_matrix factor)
{
    memset(factor, 0, sizeof(ipsm_output_matrix));
    factor[0][0] = 1;
    for (int a = joint->own_count; a < joint->count; a++) {
        double explained = 0;
        for (int b = 0; b < a; b = b ? b + 1 : joint->own_count) {
            double rest = joint->correlations[a][b];
            for (int k = 0; k < b; k++)
                rest -= factor[a][k] * factor[b][k];
            factor[a][b] = rest / factor[b][b];
            explained += factor[a][b] * factor[a][b];
        }
        for (int b = 0; b < a && explained > MOST_EXPLAINED; b++)
            factor[a][b] *= sqrt(MOST_EXPLAINED / explained);
        factor[a][a] = sqrt(1 - fmin(explained, MOST_EXPLAINED));
    }
}

int ipsm_coregion_priors(const ipsm_joint *joint, double *centres, double *sds)
{
    ipsm_output_matrix factor;
    factor_correlations(joint, factor);
    int count = 0;
    for (int matrix = 0; matrix < 2; matrix++)
        for (int a = 1; a < joint->count; a++)
            for (int b = 0; b <= a; b++, count++) {
                bool step = a < joint->own_count;
                centres[count] =
                    b < a ? factor[a][b] : log(step ? STEP_MEDIANS[matrix] : factor[a][a]);
                sds[count] = step ? (b < a ? STEP_WITH_LEVEL : STEP_SD)
                                  : (b < a ? HELPER_LOADING : HELPER_REST);
            }
    return count;
}

static double basis(const ipsm_joint *joint, int output, int part)
{
    int surveys = joint->own_count;
    if (output >= surveys || part >= surveys)
        return output == part;
    return part == 0 ? 1 : (output >= part) - (double)(surveys - part) / surveys;
}

// Finds L and T L.
static void find_loadings(const ipsm_joint *joint, const double *parameters,
                          ipsm_output_matrix factor, ipsm_output_matrix loadings)
{
    factor[0][0] = 1;
    for (int a = 1; a < joint->count; a++)
        for (int b = 0; b <= a; b++, parameters++)
            factor[a][b] = b < a ? *parameters : exp(*parameters);
    for (int a = 0; a < joint->count; a++)
        for (int b = 0; b < joint->count; b++) {
            loadings[a][b] = 0;
            for (int k = b; k < joint->count; k++)
                loadings[a][b] += basis(joint, a, k) * factor[k][b];
        }
}

static void add_wanted(const ipsm_joint *joint, ipsm_output_matrix matrix)
{
    matrix[IPSM_WANTED][IPSM_WANTED] = 0;
    for (int a = 0; a < joint->count; a++) {
        double sum = 0;
        for (int b = 0; b < joint->count; b++)
            sum += matrix[a][b] * joint->outputs[b].wanted;
        matrix[a][IPSM_WANTED] = matrix[IPSM_WANTED][a] = sum;
        matrix[IPSM_WANTED][IPSM_WANTED] += sum * joint->outputs[a].wanted;
    }
}

void ipsm_coregion_complete(ipsm_coregion *coregion, const ipsm_joint *joint)
{
    for (int a = 0; a < joint->count; a++)
        coregion->offsets[a][a] = OFFSET;
    add_wanted(joint, coregion->signal);
    add_wanted(joint, coregion->noise);
    add_wanted(joint, coregion->offsets);
}

void ipsm_coregion_set(ipsm_coregion *coregion, const ipsm_joint *joint, const double *parameters)
{
    *coregion = (ipsm_coregion){0};
    for (int matrix = 0; matrix < 2; matrix++, parameters += parameters_of_one(joint)) {
        ipsm_output_matrix factor, loadings;
        find_loadings(joint, parameters, factor, loadings);
        for (int a = 0; a < joint->count; a++)
            for (int b = 0; b < joint->count; b++)
                for (int k = 0; k < joint->count; k++)
                    (matrix ? coregion->noise : coregion->signal)[a][b] +=
                        loadings[a][k] * loadings[b][k];
    }
    ipsm_coregion_complete(coregion, joint);
}

// `by_entries` has each pair of outputs on either side of the diagonal, so G is its symmetric part.
void ipsm_coregion_gradient(const ipsm_joint *joint, const double *parameters,
                            const ipsm_coregion *by_entries, double *gradient)
{
    for (int matrix = 0; matrix < 2; matrix++, parameters += parameters_of_one(joint)) {
        const double(*by)[IPSM_WANTED + 1] = matrix ? by_entries->noise : by_entries->signal;
        ipsm_output_matrix factor, loadings;
        find_loadings(joint, parameters, factor, loadings);
        for (int row = 1; row < joint->count; row++)
            for (int column = 0; column <= row; column++) {
                double sum = 0;
                for (int a = 0; a < joint->count; a++)
                    for (int b = 0; b < joint->count; b++)
                        sum += basis(joint, a, row) * (by[a][b] + by[b][a]) * loadings[b][column];
                *gradient++ = column < row ? sum : sum * factor[row][row];
            }
    }
}
