/* A row's fragments name their operands with capital letters. These become the arguments of the
 * macro STEP, or the numbered operands of the asm statements, in instruction.cuh. */
#include "agent/instructions/form_kernels.h"

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

enum { STEPS_A_ROUND = 4 };

typedef struct {
    const char *name, *text;
} Substitution;

static const Substitution STEP_OPERANDS[] = {{"D", "\" D \""}, {"Y", "\" D \""}, {"X", "\" X \""},
                                             {"U", "\" U \""}, {"V", "\" V \""}, {"N", "%24"},
                                             {"S", "%25"},     {"G", "%26"}};
static const Substitution CONSTANTS[] = {{"Z", "%16"},  {"Z1", "%17"}, {"Z2", "%18"},
                                         {"Z3", "%19"}, {"Z4", "%20"}, {"Z5", "%21"},
                                         {"Z6", "%22"}, {"Z7", "%23"}};
static const Substitution SETUP_OPERANDS[] = {{"D", "%0"}, {"LANE", "%1"}, {"ARRAY", "%2"}};
/* A step declares only the temporaries that it uses, since it is compiled many times. */
static const Substitution TEMPORARIES[] = {
    {"p", ".pred"}, {"h", ".b16"}, {"k", ".b16"}, {"r", ".b32"}, {"t", ".b32"}};

/* Four chains in each of four or eight warps keep any pipe of a scheduler full. A long sequence
 * gets fewer steps, so that its loop stays in the instruction cache. */
ChainShape chain_shape(const Form *form, FormFigure figure, LoopLength length) {
    enum { LONG_FACTOR = 3 };
    bool needs_registers = form->is_slow || form->is_in_place || form->bits == 64;
    ChainShape shape = {.threads = 32, .chains = 1, .steps = 16};
    if (figure == FIGURE_RATE && form->has_one_chain)
        shape = (ChainShape){.threads = 1024, .chains = 1, .steps = 32};
    else if (figure == FIGURE_RATE)
        shape = (ChainShape){.threads = needs_registers ? 512 : 1024, .chains = 4, .steps = 8};
    if (form->is_slow)
        shape.steps = STEPS_A_ROUND;
    if (length == LOOP_LONG)
        shape.steps *= LONG_FACTOR;
    return shape;
}

const char *form_workload_kind(FormFigure figure) {
    return figure == FIGURE_LATENCY ? "instruction_chain" : "instruction_rate";
}

/* The caller frees the result. */
static char *substituted(const char *text, const Substitution substitutions[], size_t count) {
    char *result = copy_string(text);
    for (size_t i = 0; i < count; i++) {
        char *next = replace_identifier(result, substitutions[i].name, substitutions[i].text);
        free(result);
        result = next;
    }
    return result;
}

static char *step_code(const Form *form) {
    Text code = {0};
    for (size_t i = 0; i < COUNT_OF(TEMPORARIES); i++)
        if (has_identifier(form->code, TEMPORARIES[i].name))
            text_add(&code, ".reg %s %s; ", TEMPORARIES[i].text, TEMPORARIES[i].name);
    text_add(&code, "%s", form->code);
    const Substitution names[] = {{"OP", form->ptx}, {"TYPE", form->type}};
    char *with_operands = substituted(code.data, STEP_OPERANDS, COUNT_OF(STEP_OPERANDS));
    char *with_constants = substituted(with_operands, CONSTANTS, COUNT_OF(CONSTANTS));
    char *named = substituted(with_constants, names, COUNT_OF(names));
    free(with_operands);
    free(with_constants);
    text_free(&code);
    return named;
}

static size_t constants_used(const Form *form) {
    size_t count = COUNT_OF(CONSTANTS);
    while (count && !has_identifier(form->code, CONSTANTS[count - 1].name))
        count--;
    return count;
}

static void add_form(Text *source, const Form *form, const Text *kernels) {
    const char *word = "u32", *constraint = "r";
    if (form->bits == 16) {
        word = "unsigned short";
        constraint = "h";
    } else if (form->bits == 64) {
        word = "u64";
        constraint = "l";
    }
    char *code = step_code(form), *constant_count = format_string("%zu", constants_used(form));
    char *setup = substituted(form->setup, SETUP_OPERANDS, COUNT_OF(SETUP_OPERANDS));
    const Substitution parts[] = {{"FORM_PTX", form->ptx},
                                  {"FORM_WORD", word},
                                  {"FORM_CONSTRAINT", constraint},
                                  {"FORM_ONE", form->one},
                                  {"FORM_SETUP", setup},
                                  {"FORM_CONSTANT_COUNT", constant_count},
                                  {"FORM_CODE", code},
                                  {"FORM_KERNELS", text_string(kernels)}};
    char *filled = substituted(embedded_text("instructions/form.cu"), parts, COUNT_OF(parts));
    text_add(source, "\n%s", filled);
    free(filled);
    free(setup);
    free(constant_count);
    free(code);
}

static void add_kernel(Text *kernels, const char *name, const Form *form, ChainShape shape) {
    text_join(kernels, "\n", "CHAINS_KERNEL(%s, %u, %u,", name, shape.threads, shape.chains);
    for (unsigned step = 0; step < shape.steps; step += STEPS_A_ROUND)
        text_add(kernels, " CHAINS_%u(%s)", shape.chains,
                 form->is_in_place ? "IN_PLACE" : "ROTATING");
    text_add(kernels, ")");
}

static const char INCLUDE_LINE[] = "#include \"instruction.cuh\"\n";

char *form_source(const Form *form, ChainShape shape) {
    Text source = {0}, kernel = {0};
    text_add(&source, "%s", INCLUDE_LINE);
    add_kernel(&kernel, "chains", form, shape);
    add_form(&source, form, &kernel);
    text_free(&kernel);
    return text_take(&source);
}

static void name_kernel(FormKernel kernel, char name[NAME_SIZE]) {
    snprintf(name, NAME_SIZE, "%s_%s_%zu", FORM_FIGURE_NAMES[kernel.figure],
             kernel.length == LOOP_LONG ? "long" : "short", kernel.index);
}

CompileUnit *form_unit(const Form forms[], size_t count) {
    Text source = {0};
    text_add(&source, "%s", INCLUDE_LINE);
    for (size_t i = 0; i < count; i++) {
        Text kernels = {0};
        for (FormFigure figure = 0; figure < FIGURE_COUNT; figure++) {
            if (!forms[i].has_figure[figure])
                continue;
            for (LoopLength length = 0; length < LOOP_LENGTH_COUNT; length++) {
                char name[NAME_SIZE];
                name_kernel((FormKernel){i, figure, length}, name);
                add_kernel(&kernels, name, &forms[i], chain_shape(&forms[i], figure, length));
            }
        }
        add_form(&source, &forms[i], &kernels);
        text_free(&kernels);
    }
    CompileUnit *unit = compile_unit_for_probe(source.data);
    compile_unit_set_header(unit, "sonde.cuh", embedded_text("probes/common/sonde.cuh"));
    compile_unit_set_header(unit, "instruction.cuh",
                            embedded_text("probes/common/instruction.cuh"));
    text_free(&source);
    return unit;
}

Job form_job(CompileUnit *unit, const Form *form, FormKernel kernel, unsigned trips) {
    ChainShape shape = chain_shape(form, kernel.figure, kernel.length);
    uint64_t operations = (uint64_t)trips * shape.steps;
    if (kernel.figure == FIGURE_RATE)
        operations *= (uint64_t)(form->results * shape.chains * shape.threads);
    Job job = {.unit = unit,
               .workload = {.record_count = 1, .operations = operations, .ways = 1, .seed = 1},
               .buffer_bytes = {FORM_MEMORY_BYTES},
               .buffer_count = 1,
               .step_count = 1};
    snprintf(job.workload.kind, sizeof job.workload.kind, "%s", form_workload_kind(kernel.figure));
    job.steps[0] =
        (Step){.kind = STEP_LAUNCH,
               .timer = TIMER_KERNEL,
               .grid = 1,
               .block = shape.threads,
               .times = 1,
               .arguments = {{ARGUMENT_BUFFER, 0}, {ARGUMENT_U32, trips}, {ARGUMENT_U32, 1}},
               .argument_count = 3};
    name_kernel(kernel, job.steps[0].kernel);
    return job;
}
