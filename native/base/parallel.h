/* The one parallel loop. */
#pragma once

#include "base/job.h"

enum { PL_MAX_THREADS = 1024 };

/* Works on the items begin <= i < end. `worker` is below job->threads, and no two calls that run
 * at once share it: it indexes scratch memory, and must not affect a result. */
typedef void pl_task(void *context, uint32_t begin, uint32_t end, uint32_t worker);

/* Runs `task` over `count` items in runs of `grain`, which start at multiples of `grain` whatever
 * the thread count. Stops early, and returns false, once the job has failed or was cancelled. */
bool pl_parallel_for(pl_job *job, uint32_t count, uint32_t grain, pl_task *task, void *context);
