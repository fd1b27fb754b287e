#include "base/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

bool pl_fail(pl_job *job, pl_status status, const char *format, ...)
{
    int expected = PL_OK;
    if (atomic_compare_exchange_strong(&job->status, &expected, (int)status)) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(job->message, sizeof job->message, format, arguments);
        va_end(arguments);
    }
    return false;
}

bool pl_running(pl_job *job)
{
    if (job->signals && atomic_load_explicit(&job->signals->cancel, memory_order_relaxed))
        return pl_fail(job, PL_CANCELLED, "cancelled");
    return atomic_load_explicit(&job->status, memory_order_relaxed) == PL_OK;
}

void pl_job_span(pl_job *job, float share)
{
    job->span_end = share;
}

void pl_span_of_rest(pl_job *job, float share)
{
    job->span_start = job->signals ? 1e-6f * (float)atomic_load(&job->signals->millionths_done) : 0;
    pl_job_span(job, job->span_start + share * (1 - job->span_start));
}

double pl_clock(void)
{
    struct timespec now;
    (void)timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
