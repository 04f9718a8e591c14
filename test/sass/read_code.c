/* Lets the Python tests in this folder use sonde's compiler and its reader of machine code.
 *
 *     read_code                       prints NVRTC's version and the architectures that it has
 *     read_code ARCHITECTURE CUBIN    answers the JSON request on standard input
 *
 * If the request has a "source", that is compiled to the file CUBIN. Otherwise the file is read.
 * The reply has the instructions of each kernel that "decode" names, and the timed code of each of
 * the "launches". */
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/sass/decode.h"
#include "agent/sass/operation.h"
#include "agent/sass/reader.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/compile/compiler.h"

static void require(bool ok, const char *problem) {
    if (ok)
        return;
    fprintf(stderr, "%s\n", problem);
    exit(1);
}

static Compiler *open_compiler(void) {
    Error error = {0};
    Compiler *compiler = compiler_open(0, &error);
    require(compiler != NULL, error.message);
    return compiler;
}

static json_t *describe_compiler(void) {
    Compiler *compiler = open_compiler();
    size_t count;
    const int *supported = compiler_architectures(compiler, &count);
    json_t *architectures = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(architectures, json_integer(supported[i]));
    json_t *reply =
        json_pack("{ss so}", "version", compiler_version(compiler), "architectures", architectures);
    compiler_close(compiler);
    return reply;
}

static void compile_to_file(const char *source, int architecture, const char *path) {
    Compiler *compiler = open_compiler();
    CompileUnit *unit = compile_unit_for_probe(source);
    unit->is_specific = true;
    compile_unit_set_header(unit, "sonde.cuh", embedded_text("probes/common/sonde.cuh"));
    Code code = compiler_compile(compiler, unit,
                                 (CodeTarget){.architecture = architecture, .form = CODE_CUBIN});
    require(code.image != NULL, code.log);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(code.image, code.image_bytes, 1, file) == 1 && fclose(file) == 0,
            "the cubin could not be written");
    code_free(&code);
    compile_unit_free(unit);
    compiler_close(compiler);
}

static json_t *spans_to_json(const Span spans[], size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("[ii]", spans[i].first, spans[i].count));
    return list;
}

static json_t *instruction_to_json(const Instruction *instruction) {
    json_t *conditions = json_array();
    for (size_t i = 0; i < instruction->condition_count; i++)
        json_array_append_new(conditions, json_pack("[ib]", instruction->conditions[i].location,
                                                    instruction->conditions[i].is_negated));
    bool has_target = instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_CALL;
    json_t *target = has_target ? json_integer((json_int_t)instruction->target) : json_null();
    return json_pack("{ss so so so so sb}", "name", instruction->name, "writes",
                     spans_to_json(instruction->writes, instruction->write_count), "reads",
                     spans_to_json(instruction->reads, instruction->read_count), "conditions",
                     conditions, "target", target, "reads_timer",
                     instruction->timer != TIMER_READ_NONE);
}

static json_t *decode_kernel(const Text *cubin, const char *name, int architecture) {
    Kernel kernel;
    Error error = {0};
    require(kernel_decode(cubin, name, architecture, &kernel, &error), error.message);
    json_t *instructions = json_array();
    for (size_t i = 0; i < kernel.count; i++)
        json_array_append_new(instructions, instruction_to_json(&kernel.instructions[i]));
    kernel_free(&kernel);
    return instructions;
}

/* Every kernel of these tests takes the arguments (job, u32 one, u32 steps, u64 steps, buffer). */
static Job job_for(Fields launch) {
    Job job = {.step_count = 1};
    Step *step = job.steps;
    double steps = field_number(launch, "steps");
    *step = (Step){.kind = STEP_LAUNCH,
                   .timer = TIMER_KERNEL,
                   .grid = (uint32_t)field_number_or(launch, "grid", 1),
                   .block = (uint32_t)field_number_or(launch, "block", 1),
                   .times = 1,
                   .arguments = {{ARGUMENT_U32, 1},
                                 {ARGUMENT_U32, steps},
                                 {ARGUMENT_U64, steps},
                                 {ARGUMENT_BUFFER, 0}},
                   .argument_count = 4};
    snprintf(step->kernel, sizeof step->kernel, "%s", field_string(launch, "kernel"));
    job.workload = (Workload){.record_count = step->grid,
                              .operations = (uint64_t)field_number_or(launch, "operations", steps),
                              .footprint = 4096,
                              .ways = 1,
                              .seed = 77};
    return job;
}

/* Adds how often each declared instruction runs, and how many others run for each operation. */
static void put_operation(json_t *reply, json_t *instruction, const TimedCode *code) {
    Declaration declaration;
    Error error = {0};
    if (!declaration_read(instruction, &declaration, &error) ||
        !declaration_check_mnemonics(&declaration, &error)) {
        put_string(reply, "refusal", error.message);
        return;
    }
    TimedOperation operation = operation_match(&declaration, code);
    json_t *declared = json_array();
    for (size_t i = 0; i < declaration.count; i++) {
        const MatchedInstruction *item = &operation.items[i];
        json_array_append_new(declared,
                              json_pack("{ss? sf sf sf sb}", "name", item->name, "executed",
                                        item->executed, "in_chain", item->in_chain, "fewest",
                                        item->fewest, "routine", declaration.items[i].is_routine));
    }
    json_object_set_new(reply, "declared", declared);
    put_number(reply, "others", operation_padding(&operation).issued);
}

static json_t *read_launch(const Text *cubin, json_t *launch, int architecture) {
    Error error = {0};
    Job job = job_for(fields_of(launch, NULL, &error));
    require(!error_is_set(&error), error.message);
    double began = now_seconds();
    CodeReader *reader = code_reader_open(cubin, job.steps->kernel, architecture, &error);
    require(reader != NULL, error.message);
    TimedCode code = code_reader_read(reader, &job, (ReadingOptions){.is_thorough = true});
    json_t *reply = timed_code_to_json(&code, true);
    put_number(reply, "seconds", now_seconds() - began);
    if (member(launch, "instruction"))
        put_operation(reply, member(launch, "instruction"), &code);
    timed_code_free(&code);
    code_reader_close(reader);
    return reply;
}

static json_t *answer(int architecture, const char *path) {
    json_t *request = json_loadf(stdin, 0, NULL);
    require(request != NULL, "standard input is not JSON");
    if (member(request, "source"))
        compile_to_file(string_in(request, "source"), architecture, path);
    Text cubin = {0};
    Error error = {0};
    require(file_read(path, SIZE_MAX / 2, &cubin, &error), error.message);
    json_t *decoded = json_object(), *read = json_array();
    const json_t *kernels = member(request, "decode"), *launches = member(request, "launches");
    for (size_t i = 0; i < json_array_size(kernels); i++)
        json_object_set_new(decoded, string_at(kernels, i),
                            decode_kernel(&cubin, string_at(kernels, i), architecture));
    for (size_t i = 0; i < json_array_size(launches); i++)
        json_array_append_new(read, read_launch(&cubin, json_array_get(launches, i), architecture));
    text_free(&cubin);
    json_decref(request);
    return json_pack("{so so}", "decode", decoded, "launches", read);
}

int main(int count, char **arguments) {
    require(count == 1 || count == 3, "usage: read_code [ARCHITECTURE CUBIN]");
    json_t *reply = count == 1 ? describe_compiler()
                               : answer((int)strtol(arguments[1], NULL, 10), arguments[2]);
    json_dumpf(reply, stdout, JSON_COMPACT);
    json_decref(reply);
    return 0;
}
