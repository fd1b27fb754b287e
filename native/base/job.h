/* What one call into the core carries along: its threads, its first error, progress and cancel. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum pl_status { PL_OK, PL_BAD_INPUT, PL_NO_MEMORY, PL_NO_EMBREE, PL_CANCELLED } pl_status;

/* Shared with the thread that watches the job. */
typedef struct pl_signals {
    atomic_int cancel;
    atomic_int millionths_done;
} pl_signals;

typedef struct pl_job {
    uint32_t threads;    /* 1 or more */
    pl_signals *signals; /* may be NULL */
    float span_start;    /* see pl_job_span */
    float span_end;
    atomic_int status;
    char message[256];
} pl_job;

/* Records the job's first error, from any thread. Returns false, so that a caller can return it. */
bool pl_fail(pl_job *job, pl_status status, const char *format, ...);

/* False once the job has failed or was cancelled. Long serial loops ask now and then. */
bool pl_running(pl_job *job);

/* The next pl_parallel_for carries the job's progress from where it stands to `share`, 0 to 1. */
void pl_job_span(pl_job *job, float share);

/* pl_job_span, for a stage of an unknown number of calls: the next loop takes this share of what is left. */
void pl_span_of_rest(pl_job *job, float share);

/* Seconds since some fixed moment. For reports only: results never depend on the clock. */
double pl_clock(void);
