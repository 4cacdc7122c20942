"""Tables without a header, and headers that number their points."""

import pytest

import tfx_vision
from tests.support import examples, ids, photo, records, write
from tfx_vision.samples.files import save_image


@pytest.fixture
def table(raw):
    for seed, name in enumerate("abc"):
        save_image(raw / f"{name}.png", photo(seed))
    return lambda *rows: write(raw / "a.csv", "\n".join(rows))


def test_rows_above_the_first_that_shows_the_form_are_read_too(convert, table):
    source = table("Signs", "a.png,1,2,30,40,50", "b.png,,,,,", "c.png,1,2,30,40,stop")
    dataset = convert("boxes", source, max_reject_fraction=0)
    assert (ids(dataset), dataset.class_names) == (["a.png", "b.png", "c.png"], ["50", "stop"])


def test_a_row_without_a_box_does_not_say_which_number_is_the_class(convert, table):
    with pytest.raises(tfx_vision.DataError, match="number them: --columns path=1"):
        convert("boxes", table("a.png,3,1,2,30,40", "b.png,,,,,"))


@pytest.mark.parametrize("separator", " ,")
def test_a_label_of_several_cells_is_not_cut_short(convert, table, separator):
    rows = ["a.png golden retriever", "b.png pug", "c.png golden doodle"]
    dataset = convert("classification", table(*(row.replace(" ", separator) for row in rows)))
    assert dataset.class_names == ["pug"]
    assert [(r.line, "3 cells" in r.reason) for r in dataset.rejects()] == [(1, True), (3, True)]


@pytest.mark.parametrize(
    ("header", "numbers"),
    [
        ("width,height,x0,y0,x1,y1", "64,48,10,18,50,40"),
        ("x1,y1,x2,y2,x3,y3,x4,y4", "10,20,46,18,50,38,14,40"),
        ("x0,y0,x1,y1,x2,y2,x3,y3", "50,38,14,40,10,20,46,18"),
        ("x0,y0,x1,y1,x2,y2", "30,29,10,18,50,40"),
        ("x,y,w,h,x1,y1,x2,y2,x3,y3,x4,y4", "10,18,40,22,1,1,2,2,3,3,4,4"),
        ("x1,y1,x2,y2,x3,y3,x4,y4,xmin,ymin,xmax,ymax", "1,1,2,2,3,3,4,4,10,18,50,40"),
        (
            "Origin frame number,Track frame number,Upper left corner X,Upper left corner Y,"
            "Lower right corner X,Lower right corner Y",
            "0,0,10,18,50,40",
        ),
    ],
)
def test_points_give_the_upright_box_around_them(convert, table, header, numbers):
    source = table(f"filename,class,{header}", f"a.png,car,{numbers}")
    (example,) = examples(convert("boxes", source))
    assert example["boxes"][0].tolist() == pytest.approx([18, 10, 40, 50])


@pytest.mark.parametrize(
    ("task", "ending", "options"),
    [
        ("classification", "", {}),
        ("boxes", ",1,2,30,40", {"columns": "path=2,label=3,xmin=4,ymin=5,xmax=6,ymax=7"}),
        ("classification", "", {"split_column": "1"}),
    ],
)
def test_rows_that_start_with_their_split_keep_it(convert, table, task, ending, options):
    rows = ["TEST,a.png,cat", "TRAIN,b.png,cat", "VALIDATION,c.png,cat"]
    dataset = convert(task, table(*(row + ending for row in rows)), **options)
    found = {split: ids(dataset, split) for split in dataset.counts}
    assert found == {"test": ["a.png"], "train": ["b.png"], "eval": ["c.png"]}


def test_thumbnail_rows_may_follow_an_index(convert, table):
    row = "a.png;(4, 2);[1, 2, 30, 40]"
    clean = records(convert("thumbnails", table(row)))
    assert records(convert("thumbnails", table(";path;dims;box", f"0;{row}"))) == clean
