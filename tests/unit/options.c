#include "app/options.h"

#include <string.h>

#include "app/environment.h"
#include "app/flags.h"
#include "core/memory.h"
#include "support/testing.h"
#include "support/transports.h"

static Options options;
static Error error;

static bool parse(const char *line)
{
    static char text[512], *words[64];
    snprintf(text, sizeof text, "halyard %s", line);
    int count = 0;
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        words[count++] = word;
    error = (Error){0};
    return options_parse(count, words, &options, &error);
}

static void accepted(const char *line)
{
    if (!parse(line))
        fail_msg("%s: %s", line, error.message);
}

static void test_values(void **state)
{
    accepted("mdrun -nsteps -1 -maxh 1e-2 -resetstep 5000000000 -nstlist 40 -dd 1 2 3 -npme 1 -ntomp 4 -nb gpu "
             "-pme cpu -gpu_id 0,1 -case water -replicate 4 5 6 -backend cuda -transport peer -overlap");
    const RunOptions *run = &options.run;
    assert_int_equal(options.command, COMMAND_MDRUN);
    assert_true(run->steps == -1 && run->max_hours == 0.01 && run->reset_step == 5000000000);
    assert_true(run->search_interval == 40 && run->placement.mesh_ranks == 1 && run->placement.threads == 4);
    assert_true(run->placement.pair_target == TARGET_GPU && run->placement.mesh_target == TARGET_CPU);
    assert_memory_equal(run->domains, ((int[]){1, 2, 3}), sizeof run->domains);
    assert_memory_equal(options.tiles, ((int[]){4, 5, 6}), sizeof options.tiles);
    assert_int_equal(run->transport, PEER);
    assert_string_equal(run->placement.gpu_ids, "0,1");
    assert_string_equal(options.case_name, "water");
    assert_ptr_equal(run->placement.backend, backend_named("cuda"));

    accepted("mdrun -dlb yes -tunepme -overlap no -pin on -pinoffset 2 -pinstride 3 -simd avx2 -trace a");
    assert_true(run->balance == CHOICE_YES && run->tune_mesh && run->serial);
    assert_true(run->placement.pin == CHOICE_YES && run->placement.pin_offset == 2 && run->placement.pin_stride == 3);
    assert_string_equal(run->simd, "avx2");
    assert_string_equal(run->trace_path, "a.json");
    accepted("mdrun -dlb no -tunepme no -pin off -simd auto");
    assert_true(run->balance == CHOICE_NO && !run->tune_mesh && !run->serial && run->placement.pin == CHOICE_NO &&
                !run->simd);

    accepted("forces -backend auto");
    assert_true(options.command == COMMAND_FORCES && !run->placement.backend && run->steps == STEPS_FROM_INPUT);
}

static void test_lists_of_words(void **state)
{
    accepted("mdrun -multidir a b c -json r");
    assert_int_equal(options.folders.count, 3);
    assert_string_equal(options.folders.word[2], "c");
    assert_string_equal(options.output_path[OUTPUT_RESULT], "r.json");
    accepted("report -html page a.json b.json -baseline c.json -tolerance 2.5");
    assert_true(options.results.count == 2 && options.tolerance == 2.5 && !*options.output_path[OUTPUT_LOG]);
    assert_string_equal(options.output_path[OUTPUT_PAGE], "page.html");
}

static void test_booleans(void **state)
{
    const char *const on[] = {"mdrun -v", "mdrun -v yes", "mdrun -nov -v", "-v mdrun", "mdrun --v -quiet no"};
    const char *const off[] = {"mdrun", "mdrun -nov", "mdrun -v no", "mdrun -v yes -nov", "-v no mdrun"};
    for (int i = 0; i < LENGTH(on); i++) {
        accepted(on[i]);
        assert_true(options.verbose);
        accepted(off[i]);
        assert_false(options.verbose);
    }
}

static void test_file_names(void **state)
{
    const char *const cases[][4] = {
        {"mdrun", "topol.tpr", "md.log", "confout.gro"},
        {"forces -noconfout", "topol.tpr", "md.log", "forces.trr"},
        {"mdrun -noconfout -c x", "topol.tpr", "md.log", ""},
        {"mdrun -s a.tpr -g logfile -c b.1", "a.tpr", "logfile.log", "b.1.gro"},
        {"mdrun -g own.log -deffnm d.log/run", "d.log/run.tpr", "own.log", "d.log/run.gro"},
        {"forces -deffnm run -g run.tpr", "run.tpr", "run.tpr.log", "run.trr"},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        accepted(cases[i][0]);
        assert_string_equal(options.input_path, cases[i][1]);
        assert_string_equal(options.output_path[OUTPUT_LOG], cases[i][2]);
        assert_string_equal(
            options.output_path[options.command == COMMAND_FORCES ? OUTPUT_FRAME : OUTPUT_CONFIGURATION], cases[i][3]);
    }
}

static void test_refusals(void **state)
{
    const char *const cases[][2] = {
        {"", "no command"},
        {"grompp", "unknown command 'grompp'"},
        {"mdrun topol.tpr", "unexpected 'topol.tpr'"},
        {"mdrun -nov yes", "unexpected 'yes'"},
        {"mdrun -nstep 5", "nearest is -nsteps"},
        {"mdrun -gpu-id 0", "nearest is -gpu_id"},
        {"mdrun -noconfuot", "nearest is -noconfout"},
        {"mdrun -nonsteps", "unknown flag -nonsteps"},
        {"mdrun -nsteps", "-nsteps lacks a value"},
        {"mdrun -g -v", "-g lacks a value"},
        {"mdrun -dd 2 2", "-dd lacks a value"},
        {"mdrun -nsteps 1 -nsteps 2", "twice"},
        {"mdrun -nsteps 10k", "whole number"},
        {"mdrun -nsteps 1e3", "whole number"},
        {"mdrun -nsteps -3", "at least -2"},
        {"mdrun -nsteps 99999999999999999999", "at most"},
        {"mdrun -nstlist 4294967297", "at most"},
        {"mdrun -replicate 1 0 1", "at least 1"},
        {"mdrun -pinstride two", "whole number"},
        {"mdrun -dd 2 0 1", "three positive"},
        {"mdrun -maxh nan", "takes a number"},
        {"mdrun -maxh 1e999", "takes a number"},
        {"mdrun -maxh 1:30", "takes a number"},
        {"mdrun -nb g", "auto|cpu|gpu"},
        {"mdrun -dlb maybe", "auto|yes|no"},
        {"mdrun -s a -case water", "not both"},
        {"mdrun -c last.pdb", "only format"},
        {"devices -nsteps 1", "does not take -nsteps"},
        {"mdrun -set dt 0.001", "KEY=VALUE as one word"},
        {"mdrun -set dt = 0.001", "KEY=VALUE as one word"},
        {"mdrun -ewald table", "auto|analytical|tabulated"},
        {"mdrun -multidir -v", "-multidir lacks a value"},
        {"mdrun -rerun", "-rerun asks for the rerun of a trajectory"},
        {"mdrun -replex 100", "replica exchange"},
        {"mdrun -tableb a.xvg b.xvg", "tabulated bonded terms"},
        {"mdrun -imdpull", "interactive MD"},
        {"mdrun -dds most", "takes a number"},
        {"mdrun -rdd -1", "negative"},
        {"mdrun -per node", "does not take -per"},
        {"mdrun -html a", "does not take -html"},
        {"screen -g a", "does not take -g"},
        {"screen -multidir a b", "does not take -multidir"},
        {"screen -tolerance 100", "percentage"},
        {"report -html a", "no results"},
        {"report a -tolerance 3", "needs a -baseline"},
        {"report a -nsteps 3", "does not take -nsteps"},
    };
    for (int i = 0; i < LENGTH(cases); i++)
        if (parse(cases[i][0]) || error.status != STATUS_BAD_INPUT || !strstr(error.message, cases[i][1]))
            fail_msg("'%s' should be refused with '%s', not '%s'", cases[i][0], cases[i][1], error.message);
}

static void check_not_applied(const char *line, bool has_mesh, const char *want)
{
    RankPlace places[] = {{.gpu = true, .threads = 4, .pinning = UNPINNED_FOR_OPENMP},
                          {.role = ROLE_MESH, .threads = 2}};
    accepted(line);
    const Settings settings = {.coulomb = has_mesh ? COULOMB_PME : COULOMB_CUTOFF};
    json_t *text = value_list(
        options_not_applied(&options, &(RunSetup){.ranks = 2, .places = places, .division.mesh_ranks = 1}, &settings),
        ", ");
    assert_string_equal(json_string_value(text), want);
    json_decref(text);
}

static void test_not_applied(void **state)
{
    check_not_applied("mdrun -dlb no -notunepme -pin off -bonded gpu -update auto -pmefft cpu -pme cpu -ntmpi 2 -nt 6 "
                      "-ntomp_pme 2 -cpt -1 -c a -nsteps 1",
                      true, "");
    check_not_applied("mdrun -dlb yes -tunepme -pin on -pinoffset 0 -pinstride 1 -simd neon", true,
                      "-dlb yes, -tunepme, -simd neon, -pin on, -pinoffset 0, -pinstride 1");
    check_not_applied("mdrun -bonded cpu -update cpu -pmefft gpu -ntmpi 1 -nt 4 -ntomp_pme 4", true,
                      "-bonded cpu, -update cpu, -pmefft gpu, -ntmpi 1, -nt 4, -ntomp_pme 4");
    check_not_applied("mdrun -nocopyright -replex 0 -noimdwait -stepout 9 -ntomp 4 -nt 6", true, "");
    check_not_applied("mdrun -ntomp 8 -nt 6 -quiet -stepout 9 -copyright -dds 0.8 -noddcheck -gcom -1 -px -pf f", true,
                      "-ntomp 8, -stepout 9, -copyright, -dds 0.8, -noddcheck, -gcom -1, -px, -pf f");
    check_not_applied("mdrun -c a -noconfout -o b -cpt -1 -cpo c -e d -x e", true, "-c a, -cpo c");
    check_not_applied("screen -e -x a -o b -cpi -cpt 1 -append", true, "-e, -x a, -o b, -cpi, -cpt 1, -append");
    check_not_applied("screen -confout -label a", true, "-confout");
    check_not_applied("forces -json a -label b -trace c", true, "-json a, -label b, -trace c");
    check_not_applied("mdrun -pme cpu", false, "-pme cpu");
    check_not_applied("forces -o a -nsteps 5 -resethway -noconfout", true, "-nsteps 5, -resethway");
}

static void test_changes_add_up(void **state)
{
    accepted("mdrun -set dt=0.001 -v -set ref-p=-1");
    assert_int_equal(options.changes.count, 2);
    assert_string_equal(options.changes.text[1], "ref-p=-1");
}

static void test_kernel_choices(void **state)
{
    const KernelChoices *kernels = &options.run.kernels;
    accepted("mdrun");
    assert_true(kernels->ewald == EWALD_AUTO && !kernels->twin_cutoff && kernels->prune == PRUNE_AUTO);
    check_not_applied("mdrun -ewald analytical -twincut -prune separate", true, "");
    assert_true(kernels->ewald == EWALD_ANALYTICAL && kernels->twin_cutoff && kernels->prune == PRUNE_SEPARATE);
    check_not_applied("mdrun -ewald tabulated -twincut -prune fused", false, "-ewald tabulated, -twincut");
    assert_true(kernels->ewald == EWALD_TABULATED && kernels->prune == PRUNE_FUSED);

    setenv("GMX_GPU_NB_TAB_EWALD", "", 1);
    setenv("GMX_OCL_NB_EWALD_TWINCUT", "1", 1);
    check_not_applied("mdrun -notwincut", true, "-notwincut");
    assert_true(kernels->ewald == EWALD_TABULATED && kernels->twin_cutoff);
    char notes[256] = "";
    FILE *file = fmemopen(notes, sizeof notes, "w");
    assert_true(environment_print_notes(file));
    fclose(file);
    assert_string_equal(notes, "Note: GMX_OCL_NB_EWALD_TWINCUT is deprecated; use GMX_GPU_NB_EWALD_TWINCUT.\n");
    check_not_applied("mdrun", false, "GMX_GPU_NB_TAB_EWALD, GMX_OCL_NB_EWALD_TWINCUT");
    assert_false(parse("mdrun -ewald analytical"));
    assert_non_null(strstr(error.message, "GMX_GPU_NB_TAB_EWALD and -ewald ask for both"));
    setenv("GMX_CUDA_NB_ANA_EWALD", "1", 1);
    assert_false(parse("mdrun"));
    assert_non_null(strstr(error.message, "GMX_CUDA_NB_ANA_EWALD, GMX_GPU_NB_TAB_EWALD ask for both"));
    unsetenv("GMX_GPU_NB_TAB_EWALD");
    unsetenv("GMX_OCL_NB_EWALD_TWINCUT");
    unsetenv("GMX_CUDA_NB_ANA_EWALD");
}

static void test_variables(void **state)
{
    const PlacementRequest *placement = &options.run.placement;
    setenv("GMX_GPU_ID", "1", 1);
    check_not_applied("mdrun", true, "");
    assert_string_equal(placement->gpu_ids, "1");
    check_not_applied("mdrun -gpu_id 0", true, "GMX_GPU_ID");
    assert_string_equal(placement->gpu_ids, "0");
    check_not_applied("mdrun -nb cpu", true, "GMX_GPU_ID");
    assert_null(placement->gpu_ids);

    setenv("GMX_DISABLE_GPU_DETECTION", "", 1);
    check_not_applied("mdrun", true, "GMX_GPU_ID");
    assert_true(placement->pair_target == TARGET_CPU && !placement->gpu_ids);
    assert_false(parse("mdrun -pme gpu"));
    assert_non_null(strstr(error.message, "GMX_DISABLE_GPU_DETECTION is set"));
    unsetenv("GMX_GPU_ID");
    unsetenv("GMX_DISABLE_GPU_DETECTION");

    setenv("GMX_ENABLE_DIRECT_GPU_COMM", "1", 1); // the ranks of check_not_applied communicate directly
    setenv("GMX_DISABLE_DIRECT_GPU_COMM", "1", 1);
    check_not_applied("mdrun -transport peer", true, "GMX_DISABLE_DIRECT_GPU_COMM");
    assert_int_equal(options.run.transport, PEER);
    accepted("mdrun");
    assert_int_equal(options.run.transport, STAGED);
    unsetenv("GMX_ENABLE_DIRECT_GPU_COMM");
    unsetenv("GMX_DISABLE_DIRECT_GPU_COMM");
}

// The parser writes through a row's offset, so a field of another type would be overrun.
static void test_rows_fit_their_fields(void **state)
{
    static const size_t sizes[] = {
        [FLAG_BOOLEAN] = sizeof(bool),  [FLAG_INT] = sizeof(int),     [FLAG_TRIPLE] = sizeof(int[3]),
        [FLAG_STEPS] = sizeof(int64_t), [FLAG_REAL] = sizeof(double), [FLAG_CHOICE] = sizeof(int),
        [FLAG_NAME] = sizeof(char *),   [FLAG_TEXT] = sizeof(char *), [FLAG_CHANGE] = sizeof(InputChanges),
        [FLAG_WORDS] = sizeof(Words),   [FLAG_FILE] = sizeof(char *), [FLAG_POSITIVE] = sizeof(double)};
    for (const CommandFlag *flag = flags; flag->name; flag++) {
        char word[32];
        assert_true(snprintf(word, sizeof word, "-no%s", flag->name) < (int)sizeof word);
        snprintf(word, sizeof word, "-%s", flag->name);
        assert_ptr_equal(flag_named(word, &(bool){false}), flag);
        assert_int_equal(flag->size, sizes[flag->kind]);
        if (!flag->help) // it shares a line of the help with the next
            assert_int_equal(flag->commands, flag[1].commands);
    }
}

static void test_long_flags_are_listed_whole(void **state)
{
    static char value[5000];
    memset(value, 'a', sizeof value - 1);
    value[10] = ',', value[11] = ' ';
    char *words[] = {"halyard", "mdrun", "-ra", value, "-rs", "last"};
    assert_true(options_parse(LENGTH(words), words, &options, &error));
    json_t *list = options_not_applied(&options, &(RunSetup){.ranks = 1, .places = &(RankPlace){0}}, &(Settings){0});
    assert_int_equal(json_string_length(json_array_get(list, 0)), strlen("-ra ") + strlen(value));
    assert_string_equal(json_string_value(json_array_get(list, 1)), "-rs last");
    json_decref(list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_values),
                                       cmocka_unit_test(test_booleans),
                                       cmocka_unit_test(test_file_names),
                                       cmocka_unit_test(test_refusals),
                                       cmocka_unit_test(test_not_applied),
                                       cmocka_unit_test(test_changes_add_up),
                                       cmocka_unit_test(test_kernel_choices),
                                       cmocka_unit_test(test_variables),
                                       cmocka_unit_test(test_lists_of_words),
                                       cmocka_unit_test(test_rows_fit_their_fields),
                                       cmocka_unit_test(test_long_flags_are_listed_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
