/* Compares the instructions that a launch executes with the operations that its workload declares.
 * For a latency, one thread must execute one instruction for each operation, each waiting for the
 * last, with little else between them. For a rate, the instructions of all threads must add up to
 * the declared bytes or FLOPs, and there must be enough of them in flight to fill the GPU. */
#include <math.h>

#include "agent/analysis/check_code.h"
#include "agent/analysis/check_run.h"
#include "agent/common/stats.h"
#include "agent/sass/name_words.h"
#include "runtime/base/memory.h"

enum {
    WARP = 32,
    /* A longer loop does not stay in the first instruction caches, and fetching it is timed too. */
    MAX_LOOP_INSTRUCTIONS = 2048,
    MIN_IN_FLIGHT = 32, /* warps times independent chains, on each SM, to fill any pipeline */
    MANY_WAVES = 20,    /* with this many blocks for each SM, a last partial wave does not matter */
};
/* How far a count may be off. A template may load a few more values to set up its loop. */
static const double MODEL_COUNT_SLACK = 0.01, TEMPLATE_COUNT_SLACK = 0.03;
/* Padding must be this large before it counts against a probe that names no instruction. */
static const double GROSS_PADDING = 0.25;
static const double MOST_MODEL_PADDING = 0.03;
/* What a trip around a loop costs, with its counter, its comparison and its branch. */
static const double LOOP_TRIP_CYCLES = 14;
static const double USUAL_CLOCK_MHZ = 1500;

/* A rate per cycle is that of one block, and a rate per second is that of the whole launch. */
static double threads_in_rate(const CodeCheck *check) {
    const TimedStep *launch = &check->point->launch;
    if (check->probe->reducer.per == TERM_CYCLES)
        return launch->block;
    return (double)launch->block * launch->grid * launch->times;
}

/* Returns the operations that the code does, or NaN if an instruction's name does not tell. */
static double operations_done(const CodeCheck *check, const TimedOperation *operation) {
    const Probe *probe = check->probe;
    const Unit *unit = check->quantity->unit;
    double executed = operation->items[0].executed, bytes = 0, arithmetic = 0;
    for (size_t i = 0; i < operation->declaration->count; i++) {
        bytes += operation->items[i].bytes;
        arithmetic += operation->items[i].arithmetic;
    }
    double threads = probe_reads_rate(probe) ? threads_in_rate(check) : check->point->launch.times;
    if (probe->per_instruction.present)
        return threads * executed *
               formula_value(probe->per_instruction, &check->point->facts, NAN, &(Error){0});
    if (probe_reads_rate(probe) && unit->counts == COUNTS_BYTES)
        return bytes > 0 ? threads * bytes : (double)NAN;
    if (probe_reads_rate(probe) && unit->counts == COUNTS_ARITHMETIC && arithmetic != 0)
        return threads * arithmetic;
    if (probe_reads_rate(probe) && strings_equal(unit->family, "flops"))
        return NAN;
    return threads * executed;
}

static const char *what_operations_count(const CodeCheck *check) {
    const Unit *unit = check->quantity->unit;
    if (probe_reads_latency(check->probe))
        return "the instructions in one thread's chain";
    bool is_per_block = check->probe->reducer.per == TERM_CYCLES;
    if (unit->counts == COUNTS_BYTES)
        return is_per_block ? "the bytes that one block moves" : "the bytes that the launch moves";
    if (unit->counts == COUNTS_ARITHMETIC)
        return is_per_block ? "the additions and multiplications of one block"
                            : "the additions and multiplications of the whole launch";
    return is_per_block ? "the instructions of all threads of one block"
                        : "the instructions of all threads of the launch";
}

static bool refuse_count(const CodeCheck *check, const char *name, double ratio, Flaw *flaw) {
    double shown = round_significant(ratio, 3);
    bool is_built_in = !check->probe->by_model && !check->probe->by_user;
    if (ratio < 1 && is_built_in)
        return FLAWED(flaw, FLAW_FOLDED,
                      "the compiler fused or removed some of its steps, so its %s instructions do "
                      "only %g of each, and the time is not that of one instruction",
                      name, shown);
    if (ratio < 1)
        return FLAWED(flaw, FLAW_FOLDED,
                      "its %s instructions do only %g of each declared operation. Either the "
                      "compiler fused or removed some, "
                      "or \"operations\" is not %s. To stop fusing, make each step use the results "
                      "of the last two",
                      name, shown, what_operations_count(check));
    return FLAWED(
        flaw, FLAW_MISCOUNTED,
        "its %s instructions do %g times the declared operations; \"operations\" must be %s", name,
        shown, what_operations_count(check));
}

static bool check_count(const CodeCheck *check, const TimedOperation *operation, double done,
                        Flaw *flaw) {
    double slack = check->probe->by_model ? MODEL_COUNT_SLACK : TEMPLATE_COUNT_SLACK;
    double ratio = done / point_fact(check->point, "operations");
    const MatchedInstruction *first = &operation->items[0];
    if (fabs(ratio - 1) > slack)
        return refuse_count(check, first->name, ratio, flaw);
    for (size_t i = 1; i < operation->declaration->count; i++) {
        double share = operation->items[i].executed / first->executed;
        if (fabs(share - 1) > slack)
            return FLAWED(flaw, share < 1 ? FLAW_FOLDED : FLAW_MISCOUNTED,
                          "%s runs %g times for each %s, but each named instruction must run once "
                          "for each operation",
                          operation->items[i].name, round_significant(share, 3), first->name);
    }
    return true;
}

static double cycles_per_operation(const CodeCheck *check) {
    double reading = point_reading(check->probe, check->point);
    if (check->probe->reducer.of == TERM_CYCLES)
        return reading;
    return reading * (isnan(check->clock_mhz) ? USUAL_CLOCK_MHZ : check->clock_mhz) / 1e3;
}

static bool has_store(const TimedOperation *operation) {
    for (size_t i = 0; i < operation->declaration->count; i++)
        if (instruction_is_store(operation->items[i].name))
            return true;
    return false;
}

/* A barrier or a fence holds back the next one without any register between them. */
static bool is_dependent(const TimedOperation *operation) {
    for (size_t i = 0; i < operation->declaration->count; i++) {
        const MatchedInstruction *item = &operation->items[i];
        if (item->kind != KIND_BARRIER && item->kind != KIND_FENCE &&
            item->in_chain < 0.97 * item->executed)
            return false;
    }
    return true;
}

static bool check_chain(const CodeCheck *check, const TimedOperation *operation,
                        Assurance *assurance, Flaw *flaw) {
    char *name = quantity_wording(check->quantity);
    bool means_interval = name_has_any_word(name, "interval throughput cpi independent rate") &&
                          !name_has_any_word(name, "latency dependent");
    free(name);
    if (is_dependent(operation) && means_interval)
        return FLAWED(flaw, FLAW_WRONG_PROBE_KIND,
                      "its instructions form one dependent chain, which gives a latency, but the "
                      "quantity's name asks for a throughput. Use several independent chains");
    if (is_dependent(operation))
        return true;
    if (has_store(operation))
        return assurance_withhold(
            assurance,
            "a store has no result, so sonde cannot see that the next operation waits for it");
    if (means_interval)
        return assurance_withhold(
            assurance,
            "the time between independent instructions depends on how many are in flight");
    const MatchedInstruction *first = &operation->items[0];
    return FLAWED(flaw, FLAW_NOT_DEPENDENT,
                  "only %.0f%% of its %s instructions lie in one dependent chain, so they overlap. "
                  "For a latency, each named instruction must read the result of the one before",
                  100 * first->in_chain / first->executed, first->name);
}

/* The compiler spreads additions and some other instructions over two pipelines. A result that must
 * cross between them takes longer than it does within either. */
static bool check_one_pipeline(const TimedOperation *operation, Flaw *flaw) {
    StringList variants = operation_variants(operation);
    const Declaration *declaration = operation->declaration;
    for (size_t i = 0; i < declaration->count; i++) {
        const char *main = operation->items[i].name;
        for (size_t j = 0; j < variants.count; j++)
            if (name_matches(variants.items[j], declaration->items[i].pattern) &&
                !strings_equal(variants.items[j], main))
                flaw_set(flaw, FLAW_WRONG_INSTRUCTION,
                         "its chain mixes %s with %s, so it measures neither. Use a form that only "
                         "one of them has, such as an addition of three inputs",
                         main, variants.items[j]);
    }
    string_list_free(&variants);
    return flaw->kind == FLAW_NONE;
}

/* Other warps on the SM would compete with the chain, and lengthen it. */
static bool check_latency_launch(const CodeCheck *check, const TimedOperation *operation,
                                 Assurance *assurance, Flaw *flaw) {
    const TimedCode *code = operation->code;
    uint32_t grid = check->point->launch.grid;
    if (code->diverges)
        return FLAWED(flaw, FLAW_WRONG_LAUNCH,
                      "some threads run other code while the chain is timed; let them return "
                      "first, or launch only the threads that take part");
    if (code->working_warps > 1 && !operation_has_kind(operation, KIND_BARRIER))
        return FLAWED(flaw, FLAW_WRONG_LAUNCH,
                      "%d warps of a block run the chain, and compete with each other; a latency "
                      "needs at most 32 threads a block",
                      code->working_warps);
    if (grid > check->sm_count)
        return FLAWED(flaw, FLAW_WRONG_LAUNCH,
                      "its %u blocks must share %.0f SMs, and compete with each other; a latency "
                      "needs at most one block an SM",
                      grid, check->sm_count);
    if (grid > 1 && isnan(check->sm_count))
        assurance_withhold(assurance,
                           "it has several blocks, and " SM_QUANTITY " is not concluded yet");
    return true;
}

/* A model sets the tolerance of its own quantity, which must not buy it more padding. */
static double padding_tolerance(const CodeCheck *check) {
    return check->probe->by_model ? fmin(check->tolerance, MOST_MODEL_PADDING) : check->tolerance;
}

static bool check_latency(const CodeCheck *check, const TimedOperation *operation,
                          Assurance *assurance, Flaw *flaw) {
    Padding padding = operation_padding(operation);
    double cycles = cycles_per_operation(check), allowed = padding_tolerance(check) * cycles;
    bool is_padded = padding.cycles > allowed;
    assurance->is_bare =
        !is_padded && is_dependent(operation) && !operation_involves_memory(operation);
    bool is_only_filler = is_padded && padding.cycles - padding.filler_cycles <= allowed;
    if (!check->probe->by_model) {
        if (is_only_filler)
            text_add(&assurance->caveat, "the compiler put idle instructions into the chain, which "
                                         "may be longer than the latency");
        return true;
    }
    if (!check_latency_launch(check, operation, assurance, flaw))
        return false;
    if (is_only_filler)
        assurance_withhold(assurance, "the compiler put idle instructions into the chain, "
                                      "which may be longer than the latency");
    else if (is_padded)
        return FLAWED(flaw, FLAW_PADDED,
                      "other instructions, above all %s, may add %.2g of its %.3g cycles, which is "
                      "more than the %.2g%% that is allowed. "
                      "Unroll 256 steps between two branches, and remove the others from the "
                      "chain. If the chain needs one of them, list it in \"instruction\" too",
                      padding.worst, padding.cycles, cycles, 100 * padding_tolerance(check));
    return check_one_pipeline(operation, flaw) && check_chain(check, operation, assurance, flaw);
}

/* Returns how many other instructions may be issued for each declared one. A slow instruction
 * leaves issue slots free, and an access to memory needs an address and a use for its data. */
static double allowed_beside(const CodeCheck *check, const TimedOperation *operation) {
    if (operation_involves_memory(operation))
        return 8;
    if (operation_has_kind(operation, KIND_MATRIX))
        return 8 * padding_tolerance(check);
    return (operation_has_kind(operation, KIND_SLOW) ? 4 : 1) * padding_tolerance(check);
}

static bool check_rate_launch(const CodeCheck *check, const TimedOperation *operation,
                              Assurance *assurance, Flaw *flaw) {
    const TimedStep *launch = &check->point->launch;
    const MatchedInstruction *first = &operation->items[0];
    double sms = check->sm_count, grid = launch->grid;
    bool is_per_block = check->probe->reducer.per == TERM_CYCLES;
    if (first->fewest < (1 - MODEL_COUNT_SLACK) * first->executed)
        return FLAWED(flaw, FLAW_FOLDED,
                      "some threads execute only %.0f of the %.0f %s instructions that others do; "
                      "for a rate, all threads must do the same work",
                      first->fewest, first->executed, first->name);
    if (launch->block % WARP)
        return FLAWED(flaw, FLAW_WRONG_LAUNCH,
                      "a block of %u threads leaves lanes idle; use a multiple of 32",
                      launch->block);
    if (isnan(sms))
        return assurance_withhold(assurance, "its launch cannot be checked until " SM_QUANTITY
                                             " is concluded");
    if (is_per_block && grid > sms)
        return FLAWED(flaw, FLAW_WRONG_LAUNCH,
                      "a rate per cycle is that of one block, so each block needs an SM to itself; "
                      "launch at most " SM_QUANTITY " blocks");
    if (!is_per_block && fmod(grid, sms) != 0 && grid < MANY_WAVES * sms)
        return FLAWED(
            flaw, FLAW_WRONG_LAUNCH,
            "its %u blocks leave some of the %.0f SMs idle; launch a multiple of " SM_QUANTITY,
            launch->grid, sms);
    double warps = ceil(grid / sms) * launch->block / WARP;
    double chains = first->executed / fmax(first->in_chain, 1);
    if (warps < 4 || warps * chains < MIN_IN_FLIGHT)
        return FLAWED(
            flaw, FLAW_WRONG_LAUNCH,
            "each SM has %.0f warps with %.2g independent chains each, which is too few to fill a "
            "pipeline. Use at least 4 warps, and warps times chains of at least %d",
            warps, chains, MIN_IN_FLIGHT);
    return true;
}

static bool check_rate(const CodeCheck *check, const TimedOperation *operation,
                       Assurance *assurance, Flaw *flaw) {
    Padding padding = operation_padding(operation);
    double allowed = allowed_beside(check, operation);
    /* In a template, idle instructions between slow ones are the compiler's pacing of that
     * pipeline. */
    if (!check->probe->by_model && operation_has_kind(operation, KIND_SLOW))
        allowed += padding.fillers;
    bool is_padded = padding.issued > allowed;
    assurance->is_bare = !is_padded && !operation_involves_memory(operation);
    if (!check->probe->by_model)
        return true;
    if (!check_rate_launch(check, operation, assurance, flaw))
        return false;
    if (is_padded)
        return FLAWED(flaw, FLAW_PADDED,
                      "it issues %.2g other instructions, above all %s, for each %s, and at most "
                      "%.2g are allowed. Unroll further, give each thread more work, and remove "
                      "the others from the loop",
                      padding.issued, padding.worst, operation->items[0].name, allowed);
    return true;
}

bool check_operation(const CodeCheck *check, const TimedOperation *operation, Assurance *assurance,
                     Flaw *flaw) {
    bool by_model = check->probe->by_model;
    double done = operations_done(check, operation);
    if (isnan(done))
        return !by_model ||
               assurance_withhold(assurance,
                                  "the machine code does not show how much work one %s does",
                                  operation->items[0].name);
    if (!check_count(check, operation, done, flaw))
        return false;
    if (by_model && operation->code->loop_instructions > MAX_LOOP_INSTRUCTIONS)
        return FLAWED(
            flaw, FLAW_PADDED,
            "its loop has %.0f instructions, so fetching them is timed too; unroll at most %d",
            operation->code->loop_instructions, MAX_LOOP_INSTRUCTIONS);
    if (probe_reads_latency(check->probe))
        return check_latency(check, operation, assurance, flaw);
    return check_rate(check, operation, assurance, flaw);
}

/* What can be said of a latency's code when nothing names its instruction. */
typedef struct {
    const InstructionCount *most_frequent; /* of those that do work; NULL if there is none */
    double fewest_in_chain;                /* for each operation, among the links of the chain */
    double all_work;                       /* the count of all instructions that do work */
    size_t links;                          /* how many names the chain has */
} ChainSurvey;

static ChainSurvey survey_chain(const TimedCode *code, double operations) {
    ChainSurvey survey = {.fewest_in_chain = INFINITY};
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++) {
        InstructionKind kind = instruction_kind(each->name);
        if (kind == KIND_BRANCH || kind == KIND_FILLER)
            continue;
        if (!survey.most_frequent)
            survey.most_frequent = each;
        survey.all_work += each->executed + each->conditional;
        if (each->in_chain >= 0.2 * operations) {
            survey.links++;
            survey.fewest_in_chain = fmin(survey.fewest_in_chain, each->in_chain / operations);
        }
    }
    return survey;
}

/* A person may count an operation in any way, such as by bytes. So a person's probe is refused only
 * if it is for a latency, and has fewer instructions than operations. */
static bool check_undeclared_latency(const CodeCheck *check, Flaw *flaw) {
    const TimedCode *code = &check->point->code;
    bool by_model = check->probe->by_model;
    double operations = point_fact(check->point, "operations") / check->point->launch.times;
    ChainSurvey survey = survey_chain(code, operations);
    const InstructionCount *most = survey.most_frequent;
    double ratio = most ? (most->executed + most->conditional) / operations : 0;
    /* The operations of a stored template may be of several kinds, which take turns. */
    if (!by_model || !check->probe->is_held_to_code)
        ratio = survey.all_work / operations;
    if (ratio < 1 - TEMPLATE_COUNT_SLACK &&
        (by_model || name_has_any_word(check->quantity->id, "latency")))
        return refuse_count(check, most ? most->name : "timed", ratio, flaw);
    if (!by_model)
        return true;
    if (survey.links >= 1 && survey.links <= 2 && survey.fewest_in_chain > 1.9)
        return refuse_count(check, most->name, survey.fewest_in_chain, flaw);
    double overhead = LOOP_TRIP_CYCLES * code->taken_branches / operations;
    double cycles = cycles_per_operation(check);
    if (overhead > GROSS_PADDING * cycles)
        return FLAWED(flaw, FLAW_PADDED,
                      "the loop's own counter and branch may add %.2g of its %.3g cycles; unroll "
                      "256 steps between two branches",
                      overhead, cycles);
    return true;
}

/* Even if every instruction counted, could the code do the declared work? A person's bandwidth test
 * may count whole sectors for each load, so only its arithmetic is checked. */
static bool check_undeclared_rate(const CodeCheck *check, Flaw *flaw) {
    const TimedCode *code = &check->point->code;
    const Unit *unit = check->quantity->unit;
    double most_work = 0;
    if (!check->probe->by_model && !strings_equal(unit->family, "flops"))
        return true;
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++) {
        double work = 1;
        if (unit->counts == COUNTS_BYTES)
            work = instruction_bytes(each->name);
        else if (unit->counts == COUNTS_ARITHMETIC)
            work = instruction_arithmetic(each->name);
        most_work += work * (each->executed + each->conditional);
    }
    double ratio = most_work * threads_in_rate(check) / point_fact(check->point, "operations");
    return at_least_or_unknown(ratio, 1 - TEMPLATE_COUNT_SLACK) ||
           refuse_count(check, "timed", ratio, flaw);
}

bool check_undeclared(const CodeCheck *check, Flaw *flaw) {
    if (check->point->code.state != CODE_COUNTED || quantity_detects_contention(check->quantity))
        return true;
    return probe_reads_latency(check->probe) ? check_undeclared_latency(check, flaw)
                                             : check_undeclared_rate(check, flaw);
}
