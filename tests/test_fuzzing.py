from tests.support import python


def test_mutated_files_give_our_own_errors_within_the_caps(tmp_path):
    assert (
        int(python("import sys; from tests.fuzzing import main; main(*sys.argv[1:])", tmp_path, 60))
        > 1000
    )
