"""CSV files in the encodings that Excel saves."""

import random

import pytest

from pebbleflow.errors import PebbleflowError
from tests.helpers.tables import ID, sheet_at

WESTERN = [
    "Müller Köln München Düsseldorf Straße Größe Jürgen Schäfer Zürich Österreich Gebühr Weiß März",
    "Hélène François Besançon Orléans Crédit Société Noël Nîmes août Benoît Lefèvre Élodie cœur",
    "José Muñoz Málaga Córdoba García Pérez España Logroño Cádiz Martínez Núñez Ávila Perú Nº",
    "João São Conceição Gonçalves Araújo Brasília Maceió Simões Évora Março Antônio Belém",
    "Forlì Città Niccolò Cantù Società Quantità caffè Cefalù",
    "Søren Århus Malmö Göteborg Tromsø Bjørn Åsa Jyväskylä Næstved Västerås København",
    "£5 £m £bn €30 it’s café “Best” – O’Brien Zoë 20°C m² ½ Acme® Renée naïve ¥500 µg © Nestlé",
]


def read(folder, names, saved_as, **options):
    (path := folder / "data.csv").write_bytes("".join(f"{name},1\r\n" for name in ["ID", *names]).encode(saved_as))
    sheet = sheet_at(path, **options)
    return sheet.read([ID]).table["ID"].to_list(), " ".join(sheet.notices)


def test_small_western_files_simply_work(tmp_path):
    rng, asked = random.Random(1), 0
    for words in WESTERN * 40:
        names = [*rng.choices(words.split(), k=rng.choice([1, 2, 3, 10])), "Smith"]
        try:
            found, said = read(tmp_path, names, "cp1252")
        except PebbleflowError as error:
            assert "--encoding windows-1252" in error.fix
            asked += 1
        else:
            assert found == names
            assert "read as Windows-1252" in said
    assert asked <= 2


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("windows-1250", ["Łódź", "Gdańsk"]),
        ("windows-1250", ["Plzeň", "Dvořák", "Přerov", "Třebíč"]),
        ("windows-1251", ["Москва", "Самара"]),
        ("windows-1253", ["Αθήνα", "Πάτρα"]),
        ("windows-1254", ["Eskişehir", "Yılmaz", "Muğla"]),
        ("cp932", ["東京", "さとう"]),
    ],
)
def test_another_encoding_is_asked_about(tmp_path, encoding, names):
    with pytest.raises(PebbleflowError) as caught:
        read(tmp_path, names, encoding)
    assert f'"{names[0]}" in {encoding}' in caught.value.cause
    assert f"--encoding {encoding}" in caught.value.fix
    assert read(tmp_path, names, encoding, encoding=encoding) == (names, "")


@pytest.mark.parametrize("chosen", [None, "windows-1250"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("names", [["Łódź", "東京"], ["é"], ["plain"]])
def test_unicode_is_read_whatever_was_chosen(tmp_path, encoding, names, chosen):
    assert read(tmp_path, names, encoding, encoding=chosen) == (names, "")


def test_an_odd_western_reading_loses_a_near_tie(tmp_path):
    with pytest.raises(PebbleflowError, match='"Þahin" in windows-1252'):
        read(tmp_path, ["Şahin", "Doğan"], "cp1254")


def test_a_choice_overrules_the_guess(tmp_path):
    assert read(tmp_path, ["Müller"], "cp850", encoding="cp850") == (["Müller"], "")


@pytest.mark.parametrize("name", ["klingon", "hex", ""])
def test_an_unknown_encoding(tmp_path, name):
    with pytest.raises(PebbleflowError, match="is no encoding"):
        read(tmp_path, ["a"], "utf-8", encoding=name)
