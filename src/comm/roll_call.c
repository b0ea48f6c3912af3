// Each rank tells rank 0 that it has arrived. One rank then calls the roll: rank 0 once all have arrived, or else the
// first whose deadline passes. Only an answer to that call counts, because a rank may have stopped while it waited. Of
// two that call at once, the higher gives way. The caller ends by sending those that answered the list of the others.
#include "comm/roll_call.h"

#include <math.h>
#include <time.h>

#include "comm/internal.h"
#include "core/clock.h"
#include "core/memory.h"

typedef enum { ARRIVED, CALL, ANSWER, TOO_LATE, ABSENTEES, MESSAGE_KINDS } Message;

enum { FIRST_TAG = 1000 };

static const double answer_seconds = 2;     // of silence, after which a caller expects no more answers
static const double stagger_seconds = 0.25; // for each doubling of the rank, so that few call at the same time

typedef struct {
    const Comm *comm;
    int first_tag;
    int arrivals; // on rank 0
    bool heard, calling;
    bool *answered;
    int answers;
    double last_answer;
} RollCall;

// Never waits, because the other rank may never listen.
static void notify(const RollCall *roll, int rank, Message message)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(NULL, 0, MPI_INT, rank, roll->first_tag + (int)message, roll->comm->mpi, &request);
    MPI_Request_free(&request);
} // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): a freed request needs no wait

// Returns the sender, or -1 if no such message is there. Only the list of absentees has contents.
static int receive(const RollCall *roll, Message message, int *ranks, int *count)
{
    const int tag = roll->first_tag + (int)message;
    int there = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, roll->comm->mpi, &there, &status);
    if (!there)
        return -1;
    if (count)
        MPI_Get_count(&status, MPI_INT, count);
    MPI_Recv(ranks, count ? *count : 0, MPI_INT, status.MPI_SOURCE, tag, roll->comm->mpi, MPI_STATUS_IGNORE);
    return status.MPI_SOURCE;
}

static void note_answer(RollCall *roll, int rank)
{
    roll->answered[rank] = true;
    roll->answers++;
    roll->last_answer = clock_seconds();
}

static void read_notices(RollCall *roll)
{
    for (int caller; (caller = receive(roll, CALL, NULL, NULL)) >= 0;) {
        roll->heard = true;
        roll->calling &= roll->comm->rank < caller;
        if (!roll->calling)
            notify(roll, caller, ANSWER);
    }
    while (receive(roll, ARRIVED, NULL, NULL) >= 0)
        roll->arrivals++;
    for (int rank; (rank = receive(roll, ANSWER, NULL, NULL)) >= 0;)
        note_answer(roll, rank);
}

static void call(RollCall *roll)
{
    roll->heard = roll->calling = true;
    for (int r = 0; r < roll->comm->size; r++)
        if (r != roll->comm->rank)
            notify(roll, r, CALL);
    note_answer(roll, roll->comm->rank);
}

// Returns the count of the absentees.
static int announce(const RollCall *roll, int *absentees)
{
    const Comm *comm = roll->comm;
    int count = 0;
    for (int r = 0; r < comm->size; r++)
        if (!roll->answered[r]) {
            absentees[count++] = r;
            notify(roll, r, TOO_LATE);
        }
    for (int r = 0; r < comm->size; r++)
        if (roll->answered[r] && r != comm->rank)
            MPI_Send(absentees, count, MPI_INT, r, roll->first_tag + ABSENTEES, comm->mpi);
    return count;
}

// Returns their count, or -1 if this rank is one of them.
static int find_absentees(RollCall *roll, double deadline, int *absentees)
{
    const Comm *comm = roll->comm;
    // A rank that is late listens first, because the roll may have been called without it.
    const double turn = fmax(deadline, clock_seconds() + answer_seconds) + stagger_seconds * log2(comm->rank + 1);
    if (comm->rank > 0)
        notify(roll, 0, ARRIVED);
    for (int count = 0;; nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL)) {
        const double now = clock_seconds(); // before listening, so that a pause of this rank is not taken for silence
        read_notices(roll);
        if (receive(roll, TOO_LATE, NULL, NULL) >= 0)
            return -1;
        if (receive(roll, ABSENTEES, absentees, &count) >= 0)
            return count;
        if (!roll->heard && (roll->arrivals == comm->size - 1 || now > turn))
            call(roll);
        if (roll->calling && (roll->answers == comm->size || now > fmax(deadline, roll->last_answer + answer_seconds)))
            return announce(roll, absentees);
    }
}

// Unlike a split, this is collective over the new group alone.
static Comm *group_without(const Comm *comm, const int *absentees, int count)
{
    MPI_Group all = MPI_GROUP_NULL, present = MPI_GROUP_NULL;
    MPI_Comm_group(comm->mpi, &all);
    MPI_Group_excl(all, count, absentees, &present);
    MPI_Comm mpi = MPI_COMM_NULL;
    MPI_Comm_create_group(comm->mpi, present, FIRST_TAG - 1, &mpi);
    MPI_Group_free(&present);
    MPI_Group_free(&all);
    return comm_wrap(mpi);
}

const Comm *comm_roll_call(const Comm *comm, int round, double deadline)
{
    if (comm_size(comm) == 1)
        return comm;
    RollCall roll = {.comm = comm, .first_tag = FIRST_TAG + MESSAGE_KINDS * round, .answered = NEW(bool, comm->size)};
    int *absentees = NEW(int, comm->size);
    const int count = find_absentees(&roll, deadline, absentees);
    const Comm *present = count == 0 ? comm : count > 0 ? group_without(comm, absentees, count) : NULL;
    free(absentees);
    free(roll.answered);
    return present;
}

double comm_roll_call_delay(const Comm *comm)
{
    return 2 * answer_seconds + stagger_seconds * log2(comm_size(comm));
}
