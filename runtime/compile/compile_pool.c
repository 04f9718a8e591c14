/* Keeps one list of entries, which is both the queue and the store of code. One mutex guards the
 * list, and one condition variable signals every change to it. Each thread takes the first queued
 * entry. If it has a helper, it gives that a probe or an entry with a ticket. It compiles any other
 * itself. */
#include "runtime/compile/compile_pool.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "runtime/base/memory.h"
#include "runtime/compile/code_cache.h"
#include "runtime/compile/compile_helper.h"

/* More threads than this gain nothing inside one process, because of NVRTC's lock. */
enum { MOST_OWN_THREADS = 8, MOST_HELPERS = 64 };
/* With no more cores than this, none is kept free for the thread that launches kernels. */
enum { FEW_CORES = 4 };
/* Beyond either of these, the compiled entries whose tickets were asked for longest ago are freed.
 */
enum { MOST_TICKETS = 512, MOST_TICKET_BYTES = 256 << 20 };

typedef enum { ENTRY_QUEUED, ENTRY_COMPILING, ENTRY_DONE } EntryState;

typedef struct {
    CompileUnit *unit;
    CodeTarget target;
    EntryState state;
    Code code;
    uint64_t ticket;   /* 0 for none */
    bool is_lasting;   /* it was first wanted without a ticket, so it is never freed */
    uint64_t last_use; /* the pool's count of events when its ticket was last asked for */
    size_t source_bytes;
} Entry;

struct CompilePool {
    const Compiler *compiler;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t threads[MOST_HELPERS];
    size_t thread_count;
    Entry **entries;
    size_t entry_count;
    uint64_t events;
    size_t unclaimed_helpers; /* the helpers that no thread has taken charge of yet */
    HelperOptions helper_options;
    atomic_bool stopping;
};

static Code load_or_compile(const Compiler *compiler, const Entry *entry, CompileHelper *helper) {
    CacheSlot slot = cache_slot_for(compiler, entry->unit, entry->target);
    Code code;
    if (!cache_load(&slot, &code)) {
        code = helper ? compile_helper_compile(helper, entry->unit, entry->target)
                      : compiler_compile(compiler, entry->unit, entry->target);
        cache_store(&slot, &code);
    }
    cache_slot_free(&slot);
    return code;
}

/* The caller must hold the pool's lock, which is released meanwhile. `helper` may be NULL. */
static void compile_entry(CompilePool *pool, Entry *entry, CompileHelper *helper) {
    entry->state = ENTRY_COMPILING;
    pthread_mutex_unlock(&pool->lock);
    Code code = load_or_compile(pool->compiler, entry, helper);
    pthread_mutex_lock(&pool->lock);
    entry->code = code;
    entry->code.serial = ++pool->events;
    entry->state = ENTRY_DONE;
    pthread_cond_broadcast(&pool->changed);
}

static Entry *first_queued(const CompilePool *pool, bool has_helper) {
    for (size_t i = 0; i < pool->entry_count; i++)
        if (pool->entries[i]->state == ENTRY_QUEUED && (has_helper || !pool->entries[i]->ticket))
            return pool->entries[i];
    return NULL;
}

/* NVRTC's first compile is slow, so an idle helper gets an empty kernel while the GPU is opened. */
static void warm_up(CompilePool *pool, CompileHelper *helper) {
    pthread_mutex_unlock(&pool->lock);
    CompileUnit *unit = compile_unit_for_probe("__global__ void nothing() {}");
    Code code = compile_helper_compile(helper, unit, compiler_target_for(pool->compiler, 0));
    code_free(&code);
    compile_unit_free(unit);
    pthread_mutex_lock(&pool->lock);
}

static void *work(void *argument) {
    CompilePool *pool = argument;
    CompileHelper helper = {.stopping = &pool->stopping};
    bool has_helper = false, is_warm = false;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        if (!has_helper && pool->unclaimed_helpers) {
            pool->unclaimed_helpers--;
            has_helper = true;
            helper.driver_version = pool->helper_options.driver_version;
            helper.timeout_s = pool->helper_options.timeout_s;
        }
        Entry *entry = first_queued(pool, has_helper);
        if (entry) {
            bool is_for_helper = entry->ticket || (has_helper && entry->unit->kind == UNIT_PROBE);
            compile_entry(pool, entry, is_for_helper ? &helper : NULL);
        } else if (has_helper && !is_warm && !helper.child) {
            warm_up(pool, &helper);
            is_warm = true;
        } else {
            pthread_cond_wait(&pool->changed, &pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    compile_helper_stop(&helper);
    return NULL;
}

static size_t usable_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 2;
}

static void start_threads(CompilePool *pool, size_t wanted, size_t most) {
    while (pool->thread_count < wanted && pool->thread_count < most &&
           pthread_create(&pool->threads[pool->thread_count], NULL, work, pool) == 0)
        pool->thread_count++;
}

CompilePool *compile_pool_start(const Compiler *compiler) {
    CompilePool *pool = NEW(CompilePool);
    pool->compiler = compiler;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    start_threads(pool, usable_cores() - 1, MOST_OWN_THREADS);
    return pool;
}

size_t compile_pool_start_helpers(CompilePool *pool, HelperOptions options) {
    size_t cores = usable_cores(), wanted = cores > FEW_CORES ? cores - 1 : cores;
    if (options.most && wanted > options.most)
        wanted = options.most;
    start_threads(pool, wanted, MOST_HELPERS);
    size_t count = wanted < pool->thread_count ? wanted : pool->thread_count;
    pthread_mutex_lock(&pool->lock);
    pool->unclaimed_helpers = count;
    pool->helper_options = options;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    return count;
}

static bool targets_equal(CodeTarget a, CodeTarget b) {
    return a.architecture == b.architecture && a.form == b.form &&
           a.is_for_later_chip == b.is_for_later_chip;
}

static Entry *find(const CompilePool *pool, const CompileUnit *unit, CodeTarget target) {
    for (size_t i = 0; i < pool->entry_count; i++) {
        Entry *entry = pool->entries[i];
        if (targets_equal(entry->target, target) && compile_units_equal(entry->unit, unit))
            return entry;
    }
    return NULL;
}

static Entry *queue(CompilePool *pool, const CompileUnit *unit, CodeTarget target) {
    Entry *entry = NEW(Entry);
    *entry = (Entry){
        .unit = compile_unit_copy(unit), .target = target, .source_bytes = strlen(unit->source)};
    for (size_t i = 0; i < unit->header_count; i++)
        entry->source_bytes += strlen(unit->headers[i].text);
    *PUSH(pool->entries, pool->entry_count) = entry;
    return entry;
}

static Entry *find_or_queue(CompilePool *pool, const CompileUnit *unit, CodeTarget target) {
    Entry *entry = find(pool, unit, target);
    if (!entry) {
        entry = queue(pool, unit, target);
        entry->is_lasting = true;
    }
    return entry;
}

void compile_pool_prepare(CompilePool *pool, const CompileUnit *unit, CodeTarget target) {
    pthread_mutex_lock(&pool->lock);
    find_or_queue(pool, unit, target);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static void move_to_front(CompilePool *pool, Entry *entry) {
    size_t index = 0;
    while (pool->entries[index] != entry)
        index++;
    for (; index > 0; index--)
        pool->entries[index] = pool->entries[index - 1];
    pool->entries[0] = entry;
}

void compile_pool_prepare_first(CompilePool *pool, const CompileUnits *units, CodeTarget target) {
    pthread_mutex_lock(&pool->lock);
    for (size_t i = units->count; i-- > 0;)
        move_to_front(pool, find_or_queue(pool, units->items[i], target));
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

const Code *compile_pool_get(CompilePool *pool, const CompileUnit *unit, CodeTarget target) {
    pthread_mutex_lock(&pool->lock);
    Entry *entry = find_or_queue(pool, unit, target);
    if (entry->state == ENTRY_QUEUED)
        compile_entry(pool, entry, NULL);
    while (entry->state != ENTRY_DONE)
        pthread_cond_wait(&pool->changed, &pool->lock);
    entry->last_use = ++pool->events;
    pthread_mutex_unlock(&pool->lock);
    return &entry->code;
}

static void entry_free(Entry *entry) {
    compile_unit_free(entry->unit);
    code_free(&entry->code);
    free(entry);
}

/* Returns the index of the entry to free next, or the count of entries if there is room for all. */
static size_t entry_to_free(const CompilePool *pool) {
    size_t oldest = pool->entry_count, count = 0, bytes = 0;
    for (size_t i = 0; i < pool->entry_count; i++) {
        const Entry *entry = pool->entries[i];
        if (entry->is_lasting || entry->state != ENTRY_DONE)
            continue;
        count++;
        bytes += entry->source_bytes + entry->code.image_bytes;
        if (oldest == pool->entry_count || entry->last_use < pool->entries[oldest]->last_use)
            oldest = i;
    }
    bool is_full = count > MOST_TICKETS || (bytes > MOST_TICKET_BYTES && count > MOST_HELPERS);
    return is_full ? oldest : pool->entry_count;
}

static void make_room(CompilePool *pool) {
    for (size_t index; (index = entry_to_free(pool)) < pool->entry_count;) {
        entry_free(pool->entries[index]);
        for (pool->entry_count--; index < pool->entry_count; index++)
            pool->entries[index] = pool->entries[index + 1];
    }
}

void compile_pool_submit(CompilePool *pool, uint64_t ticket, const CompileUnit *unit,
                         CodeTarget target) {
    pthread_mutex_lock(&pool->lock);
    make_room(pool);
    Entry *entry = find(pool, unit, target);
    if (!entry)
        entry = queue(pool, unit, target);
    entry->ticket = ticket;
    entry->last_use = ++pool->events;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static TicketState state_of(CompilePool *pool, uint64_t ticket) {
    for (size_t i = pool->entry_count; i-- > 0;) {
        Entry *entry = pool->entries[i];
        if (entry->ticket != ticket)
            continue;
        entry->last_use = ++pool->events;
        return entry->state == ENTRY_DONE ? TICKET_READY : TICKET_WAITING;
    }
    return TICKET_UNKNOWN;
}

void compile_pool_await(CompilePool *pool, const uint64_t tickets[], size_t count, double wait_s,
                        TicketState states[]) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    double seconds = wait_s + 1e-9 * (double)until.tv_nsec;
    until.tv_sec += (time_t)seconds;
    until.tv_nsec = (long)(1e9 * (seconds - floor(seconds)));
    pthread_mutex_lock(&pool->lock);
    for (bool waits = true; waits;) {
        waits = count > 0;
        for (size_t i = 0; i < count; i++) {
            states[i] = state_of(pool, tickets[i]);
            waits = waits && states[i] == TICKET_WAITING;
        }
        waits = waits && pthread_cond_timedwait(&pool->changed, &pool->lock, &until) == 0;
    }
    pthread_mutex_unlock(&pool->lock);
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
    for (size_t i = 0; i < pool->entry_count; i++)
        entry_free(pool->entries[i]);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool->entries);
    free(pool);
}
