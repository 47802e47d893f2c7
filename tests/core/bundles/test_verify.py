def test_a_checksum_file_in_place_of_the_extension_is_verified(folder):
    folder.bundle("incoming/a.csv")
    folder.put("incoming/a.sha256", "0" * 64)
    assert (folder.codes(), folder.drain()) == ({"hash-mismatch"}, [])
