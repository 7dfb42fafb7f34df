// Carries out the team's calls with MPI. The first rank also hands out the bands, and so never
// blocks.
#include "cli/mpi/team.h"

#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ASKING,
    ANSWERING,
    NOBODY = -1,
    // Polling takes little from the workers at this rate, and a band takes far longer.
    NAP_NANOSECONDS = 400000
};

typedef enum {
    NOTHING,
    REDUCE,
    TAKE,
    LEAVE
} request_kind;

static tile_team team;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // over the request_to_serve and the bands
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static struct {
    request_kind kind;
    void *data;
    size_t size;
    tile_combine *combine;
} request_to_serve;

typedef struct {
    bool open;
    int rank; // that had it last, and may still have its cells decoded
} band;

static band *bands;
static int64_t band_count;

// A rank gets its own bands first, then new ones, and at last those that another would come to
// last.
static int64_t assign_band(int rank)
{
    int64_t fresh = -1, last = -1, chosen = -1;
    for (int64_t i = 0; i < band_count && chosen < 0; i++) {
        if (!bands[i].open)
            continue;
        last = i;
        if (bands[i].rank == rank)
            chosen = i;
        else if (bands[i].rank == NOBODY && fresh < 0)
            fresh = i;
    }
    chosen = chosen >= 0 ? chosen : fresh >= 0 ? fresh : last;
    if (chosen >= 0)
        bands[chosen] = (band){false, rank};
    return chosen;
}

static void send_on(request_kind kind, void *data, size_t size, tile_combine *combine)
{
    pthread_mutex_lock(&lock);
    request_to_serve.kind = kind;
    request_to_serve.data = data;
    request_to_serve.size = size;
    request_to_serve.combine = combine;
    pthread_cond_broadcast(&changed);
    while (request_to_serve.kind != NOTHING)
        pthread_cond_wait(&changed, &lock);
    request_to_serve.data = NULL;
    pthread_mutex_unlock(&lock);
}

static void reduce(void *data, size_t size, tile_combine *combine)
{
    if (size > INT32_MAX)
        abort();
    send_on(REDUCE, data, size, combine);
}

static void offer(const bool *wanted, int64_t count)
{
    pthread_mutex_lock(&lock);
    if (count != band_count) {
        free(bands);
        if (!(bands = malloc((size_t)count * sizeof *bands)))
            abort();
        for (band_count = 0; band_count < count; band_count++)
            bands[band_count].rank = NOBODY;
    }
    for (int64_t i = 0; i < count; i++)
        bands[i].open = wanted[i];
    pthread_mutex_unlock(&lock);
    tile_team_wait(&team);
}

static int64_t take(void)
{
    int64_t index = -1;
    if (team.rank != 0) {
        send_on(TAKE, &index, 0, NULL);
        return index;
    }
    pthread_mutex_lock(&lock);
    index = assign_band(0);
    pthread_mutex_unlock(&lock);
    return index;
}

const tile_team *mpi_team_start(void)
{
    team = (tile_team){.reduce = reduce, .offer = offer, .take = take};
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team.size);
    return &team;
}

void mpi_team_leave(void)
{
    send_on(LEAVE, NULL, 0, NULL);
}

// Under the lock, which it gives up meanwhile.
static void answer_and_nap(void)
{
    for (int asked = team.rank == 0; asked;) {
        MPI_Status from;
        MPI_Iprobe(MPI_ANY_SOURCE, ASKING, MPI_COMM_WORLD, &asked, &from);
        if (!asked)
            break;
        MPI_Recv(NULL, 0, MPI_BYTE, from.MPI_SOURCE, ASKING, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        int64_t index = assign_band(from.MPI_SOURCE);
        MPI_Send(&index, 1, MPI_INT64_T, from.MPI_SOURCE, ANSWERING, MPI_COMM_WORLD);
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += NAP_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&changed, &lock, &until);
}

// MPI_Wait alone would spin on a core that a worker needs.
static void nap_until_done(MPI_Request request)
{
    int done;
    while (MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        answer_and_nap();
}

// The whole of the data is one item, so there is only ever one.
static void combine_items(void *other, void *into, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    request_to_serve.combine(into, other, request_to_serve.size);
}

static void run_reduction(void)
{
    MPI_Datatype item;
    MPI_Op operation;
    MPI_Request request;
    MPI_Type_contiguous((int)request_to_serve.size, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Op_create(combine_items, true, &operation);
    MPI_Iallreduce(MPI_IN_PLACE, request_to_serve.data, 1, item, operation, MPI_COMM_WORLD,
                   &request);
    nap_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Op_free(&operation);
    MPI_Type_free(&item);
}

static void ask_for_band(void)
{
    MPI_Request request;
    MPI_Irecv(request_to_serve.data, 1, MPI_INT64_T, 0, ANSWERING, MPI_COMM_WORLD, &request);
    MPI_Send(NULL, 0, MPI_BYTE, 0, ASKING, MPI_COMM_WORLD);
    nap_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void mpi_team_serve(void)
{
    pthread_mutex_lock(&lock);
    for (request_kind kind = NOTHING; kind != LEAVE;) {
        while (request_to_serve.kind == NOTHING && team.rank == 0 && team.size > 1)
            answer_and_nap();
        while ((kind = request_to_serve.kind) == NOTHING)
            pthread_cond_wait(&changed, &lock);
        if (kind == REDUCE)
            run_reduction();
        if (kind == TAKE)
            ask_for_band();
        request_to_serve.kind = NOTHING;
        pthread_cond_broadcast(&changed);
    }
    free(bands);
    pthread_mutex_unlock(&lock);
}
