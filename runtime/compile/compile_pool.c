/* Keeps one list of entries, which is both the queue and the cache. One mutex guards the list, and
 * one condition variable signals every change to it. Each thread takes the oldest queued entry. */
#include "runtime/compile/compile_pool.h"

#include <pthread.h>
#include <sched.h>

#include "runtime/base/memory.h"

enum { MAX_THREADS = 8 };

typedef enum { ENTRY_QUEUED, ENTRY_COMPILING, ENTRY_DONE } EntryState;

typedef struct {
    CompileUnit *unit;
    CodeTarget target;
    EntryState state;
    Code code;
} Entry;

struct CompilePool {
    const Compiler *compiler;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t threads[MAX_THREADS];
    size_t thread_count;
    Entry **entries;
    size_t entry_count;
    bool stopping;
};

/* The caller must hold the pool's lock, which is released while NVRTC runs. */
static void compile_entry(CompilePool *pool, Entry *entry) {
    entry->state = ENTRY_COMPILING;
    pthread_mutex_unlock(&pool->lock);
    Code code = compiler_compile(pool->compiler, entry->unit, entry->target);
    pthread_mutex_lock(&pool->lock);
    entry->code = code;
    entry->state = ENTRY_DONE;
    pthread_cond_broadcast(&pool->changed);
}

static Entry *first_queued(const CompilePool *pool) {
    for (size_t i = 0; i < pool->entry_count; i++)
        if (pool->entries[i]->state == ENTRY_QUEUED)
            return pool->entries[i];
    return NULL;
}

static void *work(void *argument) {
    CompilePool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        Entry *entry = first_queued(pool);
        if (entry)
            compile_entry(pool, entry);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Returns the number of compile threads to start. One core is left free for the thread that
 * launches and times kernels. */
static size_t spare_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    size_t spare = (size_t)CPU_COUNT(&allowed) - 1;
    return spare < MAX_THREADS ? spare : MAX_THREADS;
}

CompilePool *compile_pool_start(const Compiler *compiler) {
    CompilePool *pool = NEW(CompilePool);
    pool->compiler = compiler;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    for (size_t wanted = spare_cores(); pool->thread_count < wanted; pool->thread_count++)
        if (pthread_create(&pool->threads[pool->thread_count], NULL, work, pool) != 0)
            break;
    return pool;
}

static bool targets_equal(CodeTarget a, CodeTarget b) {
    return a.architecture == b.architecture && a.form == b.form &&
           a.is_for_later_chip == b.is_for_later_chip;
}

static Entry *find_or_queue(CompilePool *pool, const CompileUnit *unit, CodeTarget target) {
    for (size_t i = 0; i < pool->entry_count; i++) {
        Entry *entry = pool->entries[i];
        if (targets_equal(entry->target, target) && compile_units_equal(entry->unit, unit))
            return entry;
    }
    Entry *entry = NEW(Entry);
    *entry = (Entry){.unit = compile_unit_copy(unit), .target = target};
    *PUSH(pool->entries, pool->entry_count) = entry;
    return entry;
}

void compile_pool_prepare(CompilePool *pool, const CompileUnit *unit, CodeTarget target) {
    pthread_mutex_lock(&pool->lock);
    find_or_queue(pool, unit, target);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

const Code *compile_pool_get(CompilePool *pool, const CompileUnit *unit, CodeTarget target) {
    pthread_mutex_lock(&pool->lock);
    Entry *entry = find_or_queue(pool, unit, target);
    if (entry->state == ENTRY_QUEUED)
        compile_entry(pool, entry);
    while (entry->state != ENTRY_DONE)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return &entry->code;
}

void compile_pool_stop(CompilePool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    for (size_t i = 0; i < pool->entry_count; i++) {
        compile_unit_free(pool->entries[i]->unit);
        code_free(&pool->entries[i]->code);
        free(pool->entries[i]);
    }
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool->entries);
    free(pool);
}
