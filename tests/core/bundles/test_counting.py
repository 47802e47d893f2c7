import pytest


@pytest.mark.parametrize(("stated", "codes"), [(2, set()), (4, set()), (6, {"count-mismatch"})])
def test_rows_of_empty_cells_may_be_counted_or_not(folder, stated, codes):
    folder.publish("a.csv", b'a,b\n1,2\n,\n\n3,4\n""\n', record_count=stated)
    assert folder.codes() == codes
