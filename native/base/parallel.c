#include "base/parallel.h"

#include <stddef.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#endif
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#define HAS_MXCSR
#define FLUSH_DENORMALS 0x8040u /* as results and as operands */
#endif

typedef struct loop {
    pl_job *job;
    pl_task *task;
    void *context;
    uint32_t count;
    uint32_t grain;
    atomic_uint_least64_t next_item;
    atomic_uint next_worker;
} loop;

static void report(const pl_job *job, float share_of_loop)
{
    if (job->signals && job->span_end > job->span_start) {
        float done = job->span_start + (job->span_end - job->span_start) * share_of_loop;
        atomic_store_explicit(&job->signals->millionths_done, (int)(1e6f * done), memory_order_relaxed);
    }
}

static void work(loop *self)
{
#ifdef HAS_MXCSR
    /* Denormals are slow. The caller's thread belongs to Blender, so its mode is put back. */
    unsigned caller_mode = _mm_getcsr();
    _mm_setcsr(caller_mode | FLUSH_DENORMALS);
#endif
    uint32_t worker = atomic_fetch_add(&self->next_worker, 1);
    while (pl_running(self->job)) {
        uint64_t begin = atomic_fetch_add(&self->next_item, self->grain);
        if (begin >= self->count)
            break;
        report(self->job, (float)begin / (float)self->count);
        uint64_t end = begin + self->grain < self->count ? begin + self->grain : self->count;
        self->task(self->context, (uint32_t)begin, (uint32_t)end, worker);
    }
#ifdef HAS_MXCSR
    _mm_setcsr(caller_mode);
#endif
}

#ifdef _WIN32
typedef HANDLE thread;

static DWORD WINAPI thread_main(void *self)
{
    work(self);
    return 0;
}

static bool start(thread *handle, loop *self)
{
    *handle = CreateThread(NULL, 0, thread_main, self, 0, NULL);
    return *handle != NULL;
}

static void join(thread handle)
{
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
}
#else
typedef pthread_t thread;

static void *thread_main(void *self)
{
    work(self);
    return NULL;
}

static bool start(thread *handle, loop *self)
{
    return pthread_create(handle, NULL, thread_main, self) == 0;
}

static void join(thread handle)
{
    pthread_join(handle, NULL);
}
#endif

bool pl_parallel_for(pl_job *job, uint32_t count, uint32_t grain, pl_task *task, void *context)
{
    loop self = {.job = job, .task = task, .context = context, .count = count, .grain = grain};
    thread helpers[PL_MAX_THREADS];
    uint32_t started = 0;
    /* A thread that cannot start only leaves more for the others. */
    while (started + 1 < job->threads && (uint64_t)(started + 1) * grain < count &&
           start(&helpers[started], &self))
        started++;
    work(&self);
    while (started)
        join(helpers[--started]);
    report(job, 1);
    job->span_start = job->span_end;
    return pl_running(job);
}
