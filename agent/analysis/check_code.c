/* Chooses the rules for a launch by who wrote its probe and by its reducer, and says in words what
 * was timed. A template has been reviewed, so only its declared instruction is checked. A model's
 * probe is also held to the quantity's name, and is assured only if every check could be made. */
#include "agent/analysis/check_code.h"

#include <math.h>

#include "agent/sass/name_words.h"
#include "runtime/base/memory.h"

/* An instruction that runs less often than this, for each operation, is not part of the operation.
 */
static const double RARE = 0.01;

static bool is_timed_work(const Probe *probe) {
    return probe_reads_latency(probe) || probe_reads_rate(probe);
}

static double most_frequent_count(const TimedCode *code) {
    return code->count ? code->counts->executed + code->counts->conditional : 1;
}

static void describe_timed(const CodeCheck *check, const TimedOperation *operation, Text *text) {
    const TimedCode *code = &check->point->code;
    const TimedStep *launch = &check->point->launch;
    const MatchedInstruction *first = &operation->items[0];
    if (code->state == CODE_DATA_DEPENDENT && first->name) {
        text_add(text, "%s, in a loop whose path depends on data", first->name);
    } else if (code->state == CODE_DATA_DEPENDENT) {
        text_add(text, "a loop whose path depends on data, with ");
        timed_code_describe(code, most_frequent_count(code), text);
        text_add(text, " in proportion");
    } else if (probe_reads_latency(check->probe)) {
        timed_code_describe(code, point_fact(check->point, "operations") / launch->times, text);
        text_add(text, " for each operation");
        if (first->name && first->in_chain > 0.9 * first->executed)
            text_add(text, ", in a dependent chain");
    } else {
        timed_code_describe(code, first->executed > 0 ? first->executed : most_frequent_count(code),
                            text);
        text_add(text, " in proportion");
    }
    text_add(text, ", in %u block%s of %u thread%s", launch->grid, plural(launch->grid),
             launch->block, plural(launch->block));
}

/* Without a declaration, any difference between the kinds of instruction makes other code. */
static void sign_with_all_names(const TimedCode *code, Text *signature) {
    for (size_t i = 0; i < code->count; i++)
        text_add(signature, "%s ", code->counts[i].name);
}

static StringList frequent_names(const TimedCode *code) {
    StringList names = {0};
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++)
        if (each->executed + each->conditional >= RARE * most_frequent_count(code))
            string_list_add(&names, each->name);
    return names;
}

/* A quantity that a model defined is held to its id, and to the words in which it was asked for. */
static bool check_name(const CodeCheck *check, const TimedOperation *operation,
                       Assurance *assurance, Flaw *flaw) {
    const TimedCode *code = &check->point->code;
    bool is_counted = check->probe->instruction.count && code->state == CODE_COUNTED;
    StringList timed = is_counted ? operation_names(operation) : frequent_names(code);
    StringList variants = operation_variants(operation);
    char *name = quantity_wording(check->quantity);
    Error why = {0};
    const Quantity *quantity = check->quantity;
    bool is_rate = probe_reads_rate(check->probe);
    /* A quantity of the catalogue has rules of its own, which account for its other words. */
    const char *asked_as = quantity->asked_as ? quantity->asked_as : quantity->id;
    NamedOperation named = {.name = name,
                            .asked_as = quantity->by_model ? asked_as : "",
                            .block = check->point->launch.block,
                            .is_per_sm = !is_rate || check->probe->reducer.per == TERM_CYCLES,
                            .is_rate = is_rate,
                            .declaration = &check->probe->instruction,
                            .timed = &timed,
                            .variants = &variants};
    NameFit fit = name_fit(named, &why);
    free(name);
    string_list_free(&timed);
    string_list_free(&variants);
    if (fit == NAME_CONTRADICTED)
        return FLAWED(flaw, FLAW_WRONG_INSTRUCTION, "%s", why.message);
    return fit == NAME_FITS || assurance_withhold(assurance, "%s", why.message);
}

static bool has_routine(const Declaration *declaration) {
    for (size_t i = 0; i < declaration->count; i++)
        if (declaration->items[i].is_routine)
            return true;
    return false;
}

static bool check_presence(const TimedOperation *operation, Flaw *flaw) {
    for (size_t i = 0; i < operation->declaration->count; i++) {
        const DeclaredInstruction *declared = &operation->declaration->items[i];
        if (!operation->items[i].name)
            return FLAWED(flaw, FLAW_WRONG_INSTRUCTION,
                          "the manifest names %s, but the timed code has no %s. The compiler "
                          "replaced or removed it, or its predicate is never true. "
                          "Pass constants as arguments so that it cannot, or name the instruction "
                          "that the listing shows",
                          declared->written, declared->pattern);
    }
    return true;
}

static bool depends_on_data(const TimedOperation *operation) {
    bool depends = operation->code->state == CODE_DATA_DEPENDENT;
    for (size_t i = 0; i < operation->declaration->count; i++)
        depends = depends || operation->items[i].conditional > RARE * operation->items[i].executed;
    return depends;
}

static bool check_declared(const CodeCheck *check, const TimedOperation *operation,
                           Assurance *assurance, Flaw *flaw) {
    bool by_model = check->probe->by_model;
    if (!check_presence(operation, flaw))
        return false;
    if (has_routine(operation->declaration))
        return !by_model ||
               assurance_withhold(assurance,
                                  "the instruction compiles to a routine whose path depends on its "
                                  "operands, so its operations cannot be counted");
    if (depends_on_data(operation))
        return !by_model ||
               assurance_withhold(assurance,
                                  "how often the instruction runs depends on data, so it cannot be "
                                  "counted; let the loop's length come from job.operations alone");
    return check_operation(check, operation, assurance, flaw) &&
           (!by_model || check_counters(check, operation, assurance, flaw));
}

/* One such instruction can wait for any time, so even a rare one makes the time meaningless. */
static bool check_no_waiting(const TimedOperation *operation, Flaw *flaw) {
    const TimedCode *code = operation->code;
    StringList declared = operation_variants(operation);
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++)
        if (name_matches(each->name, "NANOSLEEP") && !string_list_has(&declared, each->name))
            flaw_set(flaw, FLAW_PADDED,
                     "the timed code has %s, which waits for a time that the code does not show; "
                     "move it out of the timed region",
                     each->name);
    string_list_free(&declared);
    return flaw->kind == FLAW_NONE;
}

static bool check_timed_work(const CodeCheck *check, const TimedOperation *operation,
                             Assurance *assurance, Flaw *flaw) {
    const Probe *probe = check->probe;
    if (probe->by_model && check->point->code.reads_timer_inside)
        return FLAWED(flaw, FLAW_TIMER_INSIDE,
                      "the timed code reads a clock, so its duration need not come from its work. "
                      "Read the clock only through SondeTimer's start and stop");
    if (probe->by_model && probe->instruction.count && !check_no_waiting(operation, flaw))
        return false;
    if (probe->instruction.count ? !check_declared(check, operation, assurance, flaw)
                                 : !check_undeclared(check, flaw))
        return false;
    if (probe->by_model && !probe->instruction.count)
        assurance_withhold(assurance,
                           "its manifest does not name the \"instruction\" that it times");
    if (probe->by_model && reducer_reads_shape(probe->reducer) &&
        probe->reducer.kind != REDUCER_GROWTH)
        assurance_withhold(assurance, "the result is a size that its manifest declares, and sonde "
                                      "cannot check which addresses the kernel touches");
    if (probe->by_model || (check->quantity->by_model && probe->is_held_to_code))
        return check_name(check, operation, assurance, flaw);
    return true;
}

/* The limit is the footprint that the manifest declares, so that must be what the driver was asked
 * for. */
static bool check_limit(const CodeCheck *check, Assurance *assurance, Flaw *flaw) {
    const Point *point = check->point;
    bool counts_threads = check->probe->reducer.counts_threads;
    double asked = point_fact(point, counts_threads ? "timed_threads" : "shared_bytes");
    if (point_fact(point, "footprint") != asked)
        return FLAWED(flaw, FLAW_MISCOUNTED,
                      "the workload's \"footprint\" is %.0f, but the launch has %.0f %s; the two "
                      "must be equal",
                      point_fact(point, "footprint"), asked,
                      counts_threads ? "threads" : "bytes of shared memory");
    if (counts_threads && point->code.has_launch_bounds)
        return FLAWED(flaw, FLAW_WRONG_LAUNCH,
                      "the kernel limits its own block size; remove __launch_bounds__");
    char *name = quantity_wording(check->quantity);
    bool is_named =
        name_has_any_word(name, counts_threads ? "thread threads" : "shared shmem smem");
    free(name);
    if (!is_named || check->quantity->by_model)
        assurance_withhold(assurance, "the limit is that of this kernel's launch, and sonde cannot "
                                      "tell that the quantity means that");
    return true;
}

static bool check_sm_ids(const CodeCheck *check, Assurance *assurance, Flaw *flaw) {
    const Point *point = check->point;
    bool counts_sms = strings_equal(check->quantity->id, SM_QUANTITY);
    for (size_t i = 0; i < point->result.run_count; i++) {
        const Run *run = &point->result.runs[i];
        if (!run->worker_sms)
            return assurance_withhold(assurance, "this worker is too old to check the ids of SMs");
        if (run->unknown_sm_records)
            return FLAWED(flaw, FLAW_FALSE_SM_IDS,
                          "%lld of its records name an SM that does not exist; set a record's sm "
                          "to sonde_sm()",
                          (long long)run->unknown_sm_records);
        if (counts_sms && point->samples[i].distinct_sms != (double)run->worker_sms)
            return FLAWED(flaw, FLAW_FALSE_SM_IDS,
                          "its records name %.0f SMs, but the worker's own kernel reached more. "
                          "Launch many more blocks than there can be SMs, let each linger, and set "
                          "its record's sm to sonde_sm()",
                          point->samples[i].distinct_sms);
    }
    assurance->is_bare = counts_sms;
    return counts_sms ||
           assurance_withhold(assurance, "the result counts SMs that the kernel chose to record, "
                                         "and sonde cannot check its choice");
}

static bool check_maximum(const CodeCheck *check, Assurance *assurance, Flaw *flaw) {
    if (!check->quantity->by_model)
        return FLAWED(
            flaw, FLAW_UNCHECKABLE_VALUE,
            "a model's probe may use the reducer \"maximum\" only for a quantity that the model "
            "defined, because a value that the kernel writes itself cannot be checked");
    if (check->point->code.value_is_known)
        return FLAWED(flaw, FLAW_UNCHECKABLE_VALUE,
                      "the record's value follows from the source and the parameters alone, so "
                      "nothing is measured; it must come from what the kernel observes");
    return assurance_withhold(assurance, "the result is a number that the kernel wrote itself");
}

/* The probes whose result is not an amount of work and a time. */
static bool check_other_reducer(const CodeCheck *check, Assurance *assurance, Flaw *flaw) {
    if (!check->probe->by_model) {
        if (check->quantity->by_model)
            assurance_withhold(assurance, "the template was written for another quantity");
        return true;
    }
    switch (check->probe->reducer.kind) {
    case REDUCER_LIMIT:
        return check_limit(check, assurance, flaw);
    case REDUCER_DISTINCT:
        return check_sm_ids(check, assurance, flaw);
    case REDUCER_MAXIMUM:
        return check_maximum(check, assurance, flaw);
    default: /* a clock frequency, whose two timers the worker checks */
        assurance->is_bare = strings_equal(check->quantity->id, CLOCK_QUANTITY);
        return assurance->is_bare ||
               assurance_withhold(assurance, "the result is the SMs' clock, and sonde cannot tell "
                                             "that the quantity means that");
    }
}

/* A copy's bytes count once or twice, depending on the quantity. */
static bool check_copy(const CodeCheck *check, Assurance *assurance, Flaw *flaw) {
    const TimedStep *launch = &check->point->launch;
    text_add(&assurance->timed, "the driver's %s of %.0f bytes", STEP_KIND_NAMES[launch->kind],
             launch->bytes);
    text_add(&assurance->signature, "%s", STEP_KIND_NAMES[launch->kind]);
    if (!check->probe->by_model && !check->quantity->by_model)
        return true;
    double most = launch->kind == STEP_COPY ? 2 * launch->bytes : launch->bytes;
    if (point_fact(check->point, "operations") > most)
        return FLAWED(
            flaw, FLAW_FOLDED,
            "the workload declares %.0f operations, but the step reads and writes only %.0f bytes",
            point_fact(check->point, "operations"), most);
    return assurance_withhold(assurance,
                              "it times the driver's own %s, whose code sonde cannot read",
                              STEP_KIND_NAMES[launch->kind]);
}

/* With no code to read, two templates are one method if they declare the same instructions. */
static bool check_without_code(const CodeCheck *check, Assurance *assurance) {
    const TimedCode *code = &check->point->code;
    const char *problem = code->problem ? code->problem : "the worker sent none";
    if (check->probe->by_model || check->quantity->by_model)
        return assurance_withhold(assurance, "its machine code could not be read: %s", problem);
    if (code->state == CODE_ABSENT) {
        assurance->level = ASSURED_BY_SOURCE;
        return true;
    }
    declaration_describe(&check->probe->instruction, &assurance->signature);
    text_add(&assurance->caveat, "its machine code could not be read: %s", problem);
    return true;
}

bool check_code(const CodeCheck *check, Assurance *assurance, Flaw *flaw) {
    const Probe *probe = check->probe;
    const TimedCode *code = &check->point->code;
    *assurance = (Assurance){.level = probe->is_held_to_code ? ASSURED_BY_CODE : ASSURED_BY_SOURCE};
    if (check->point->launch.kind != STEP_LAUNCH)
        return check_copy(check, assurance, flaw);
    if (!timed_code_was_read(code))
        return (is_timed_work(probe) || check_other_reducer(check, assurance, flaw)) &&
               check_without_code(check, assurance);
    TimedOperation operation = operation_match(&probe->instruction, code);
    if (probe->instruction.count && operation.items[0].name)
        operation_signature(&operation, &assurance->signature);
    else
        sign_with_all_names(code, &assurance->signature);
    if (!is_timed_work(probe))
        return check_other_reducer(check, assurance, flaw);
    describe_timed(check, &operation, &assurance->timed);
    return check_timed_work(check, &operation, assurance, flaw);
}
