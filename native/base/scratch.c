#include "base/scratch.h"

#include "base/parallel.h"

#ifdef __SANITIZE_ADDRESS__
enum { STACK_BYTES = 0 }; /* The sanitizer sees only the ends of whole blocks. */
#else
enum { STACK_BYTES = 8 << 20 };
#endif

typedef struct loop {
    pl_job *job;
    pl_item_task *task;
    void *context;
    pl_scratch *stacks; /* for each worker */
} loop;

static void work(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    const loop *self = context;
    pl_scratch *stack = &self->stacks[worker];
    if (!stack->next) {
        *stack = (pl_scratch){.job = self->job, .bytes_left = STACK_BYTES};
        stack->next = PL_NEW(self->job, &stack->overflow, char, STACK_BYTES);
    }
    for (uint32_t index = begin; stack->next && index < end; index++) {
        pl_scratch scratch = pl_scratch_within(stack);
        self->task(self->context, &scratch, index);
        pl_scratch_end(&scratch);
    }
}

bool pl_for_each(pl_job *job, uint32_t count, pl_item_task *task, void *context)
{
    pl_arena arena = {0};
    loop self = {job, task, context, PL_NEW(job, &arena, pl_scratch, job->threads)};
    bool is_done = pl_parallel_for(job, count, 1, work, &self);
    for (uint32_t worker = 0; self.stacks && worker < job->threads; worker++)
        pl_scratch_end(&self.stacks[worker]);
    pl_arena_free(&arena);
    return is_done;
}
