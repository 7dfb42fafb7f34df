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
    DATA,
    FAILURE,
    NOBODY = -1,
    // Polling takes little from the workers at this rate, and a band takes far longer.
    NAP_NANOSECONDS = 400000,
    FIRST_NAP_NANOSECONDS = 10000,
    // Without bands to hand out, the first rank only listens for failures.
    IDLE_NANOSECONDS = 20000000
};

typedef enum {
    NOTHING,
    REDUCE,
    TAKE,
    SEND,
    RECEIVE,
    REPORT,
    LEAVE
} request_kind;

static tile_team team;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // over the request_to_serve and the bands
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

typedef struct {
    request_kind kind;
    void *data;
    size_t size;
    tile_combine *combine;
    int partner;
} team_request;

static team_request request_to_serve;
static bool completed; // the latest request

// A request that is given up stays with MPI, which may still use its data. It therefore works on a
// copy, and no other is started.
static tile_buffer copy;
static team_request reduction;

typedef struct {
    tile_status status;
    tile_error error;
} failure;

static tile_observer *watched;
static failure reported; // the first, from another rank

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

static bool send_on(team_request request)
{
    pthread_mutex_lock(&lock);
    request_to_serve = request;
    pthread_cond_broadcast(&changed);
    while (request_to_serve.kind != NOTHING)
        pthread_cond_wait(&changed, &lock);
    request_to_serve.data = NULL;
    pthread_mutex_unlock(&lock);
    return completed;
}

static void reduce(void *data, size_t size, tile_combine *combine)
{
    send_on((team_request){REDUCE, data, size, combine});
}

static bool send_to(int to, const void *data, size_t size)
{
    return send_on((team_request){SEND, (void *)data, size, .partner = to});
}

static bool receive_from(int from, void *data, size_t size)
{
    return send_on((team_request){RECEIVE, data, size, .partner = from});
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
        send_on((team_request){TAKE, &index});
        return index;
    }
    pthread_mutex_lock(&lock);
    index = assign_band(0);
    pthread_mutex_unlock(&lock);
    return index;
}

const tile_team *mpi_team_start(void)
{
    team = (tile_team){
        .reduce = reduce, .offer = offer, .take = take, .send = send_to, .receive = receive_from};
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team.size);
    return &team;
}

void mpi_team_leave(void)
{
    send_on((team_request){LEAVE});
}

void mpi_team_watch(tile_observer *observer)
{
    pthread_mutex_lock(&lock);
    watched = observer;
    pthread_mutex_unlock(&lock);
}

tile_status mpi_team_conclude(tile_status status, tile_error *error)
{
    mpi_team_watch(NULL);
    if (team.rank != 0 && status != TILE_OK) {
        failure own = {status};
        tile_error_set(&own.error, "on rank %d: %s", team.rank, error->message);
        send_on((team_request){REPORT, &own});
    }
    if (status != TILE_CANCELLED || reported.status == TILE_OK)
        return status;
    *error = reported.error;
    return reported.status;
}

static void hand_out_bands(void)
{
    for (int asked = true; asked;) {
        MPI_Status from;
        MPI_Iprobe(MPI_ANY_SOURCE, ASKING, MPI_COMM_WORLD, &asked, &from);
        if (!asked)
            break;
        MPI_Recv(NULL, 0, MPI_BYTE, from.MPI_SOURCE, ASKING, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        int64_t index = assign_band(from.MPI_SOURCE);
        MPI_Send(&index, 1, MPI_INT64_T, from.MPI_SOURCE, ANSWERING, MPI_COMM_WORLD);
    }
}

static void hear_of_failure(void)
{
    int failed;
    MPI_Status from;
    MPI_Iprobe(MPI_ANY_SOURCE, FAILURE, MPI_COMM_WORLD, &failed, &from);
    if (!failed)
        return;
    MPI_Recv(&reported, sizeof reported, MPI_BYTE, from.MPI_SOURCE, FAILURE, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    watched->cancelled = true;
}

// Under the lock, which it gives up meanwhile.
static void answer_and_nap(long nanoseconds)
{
    if (team.rank == 0 && bands)
        hand_out_bands();
    if (team.rank == 0 && watched && reported.status == TILE_OK)
        hear_of_failure();
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += nanoseconds;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&changed, &lock, &until);
}

// MPI_Wait alone would spin on a core that a worker needs. The first naps are short, since the
// ranks of a loop meet often and come at about the same time. False if the job is cancelled first.
static bool nap_until_done(MPI_Request *request)
{
    for (long nap = FIRST_NAP_NANOSECONDS;; nap = TILE_MIN(nap + nap / 8, NAP_NANOSECONDS)) {
        int done;
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done || tile_cancelled(watched))
            return done;
        answer_and_nap(nap);
    }
}

// The whole of the data is one item, so there is only ever one.
static void combine_items(void *other, void *into, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    reduction.combine(into, other, reduction.size);
}

// The analyser knows only MPI_Wait as the end of a request.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
static bool run_reduction(void)
{
    MPI_Datatype item;
    MPI_Op operation;
    MPI_Request request;
    reduction = request_to_serve;
    MPI_Type_contiguous((int)reduction.size, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Op_create(combine_items, true, &operation);
    MPI_Iallreduce(MPI_IN_PLACE, copy.data, 1, item, operation, MPI_COMM_WORLD, &request);
    bool done = nap_until_done(&request);
    MPI_Op_free(&operation);
    MPI_Type_free(&item);
    return done;
}

static bool run_message(const team_request *asked)
{
    MPI_Request request;
    int size = (int)asked->size;
    if (asked->kind == SEND)
        MPI_Isend(copy.data, size, MPI_BYTE, asked->partner, DATA, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(copy.data, size, MPI_BYTE, asked->partner, DATA, MPI_COMM_WORLD, &request);
    return nap_until_done(&request);
}

static void ask_for_band(void)
{
    MPI_Request request;
    MPI_Irecv(request_to_serve.data, 1, MPI_INT64_T, 0, ANSWERING, MPI_COMM_WORLD, &request);
    MPI_Send(NULL, 0, MPI_BYTE, 0, ASKING, MPI_COMM_WORLD);
    nap_until_done(&request);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static bool move_data(const team_request *asked)
{
    if (tile_cancelled(watched))
        return false;
    if (asked->size > INT32_MAX || !tile_buffer_reserve(&copy, asked->size))
        abort();
    if (asked->kind != RECEIVE)
        memcpy(copy.data, asked->data, asked->size);
    bool done = asked->kind == REDUCE ? run_reduction() : run_message(asked);
    if (done && asked->kind != SEND)
        memcpy(asked->data, copy.data, asked->size);
    return done;
}

void mpi_team_serve(void)
{
    pthread_mutex_lock(&lock);
    for (request_kind kind = NOTHING; kind != LEAVE;) {
        while (request_to_serve.kind == NOTHING && team.rank == 0 && team.size > 1)
            answer_and_nap(bands ? NAP_NANOSECONDS : IDLE_NANOSECONDS);
        while ((kind = request_to_serve.kind) == NOTHING)
            pthread_cond_wait(&changed, &lock);
        if (kind == REDUCE || kind == SEND || kind == RECEIVE)
            completed = move_data(&request_to_serve);
        if (kind == TAKE)
            ask_for_band();
        if (kind == REPORT)
            MPI_Send(request_to_serve.data, sizeof(failure), MPI_BYTE, 0, FAILURE, MPI_COMM_WORLD);
        request_to_serve.kind = NOTHING;
        pthread_cond_broadcast(&changed);
    }
    free(bands);
    pthread_mutex_unlock(&lock);
}
