import pytest

from pebbleflow.values import DIV0, NA, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows

CASES = {
    'LEFT("Sweden")': "S",
    "LEFT(12345,2.9)": "12",
    'LEFT("a",-1)': VALUE,
    'RIGHT("naïve",3)': "ïve",
    'RIGHT("abc",1E+300)': "abc",
    'MID("Fluid Flow",7,20)': "Flow",
    'MID("abc",9,1)': "",
    'MID("abc",0,1)': VALUE,
    'MID("a😀b",4,1)': "b",
    'LEN("é😀")': 3,
    "LENB(TRUE)": 4,
    'REPLACE("abcdefghijk",6,5,"*")': "abcde*k",
    'REPLACE("ab",9,1,"c")': "abc",
    'FIND("M","Miriam McGovern",3)': 8,
    'FIND("b","é😀b")': 4,
    'FIND("","abc",2)': 2,
    'FIND("","abc",5)': VALUE,
    'FIND("A","abc")': VALUE,
    'SEARCH("É","café")': 4,
    'SEARCH("r*n","Profit Margin",3)': 10,
    'SEARCH("~*","a.*")': 3,
    'SEARCH(REPT("*a",100)&"b",REPT("a",30000))': VALUE,
    'UPPER("straße é")': "STRAßE É",
    'LOWER("ÉA")': "éa",
    'PROPER("2-way o\'neil 76BudGet")': "2-Way O'Neil 76Budget",
    'TRIM("  a   b ")': "a b",
    "LEN(TRIM(CHAR(160)&CHAR(9)))": 2,
    'CLEAN(CHAR(9)&"a"&CHAR(10))': "a",
    'SUBSTITUTE("1, 2011","1","2")': "2, 2022",
    'SUBSTITUTE("1, 2011","1","2",3)': "1, 2012",
    'SUBSTITUTE("abc","","x")': "abc",
    'SUBSTITUTE("abc","a","x",0)': VALUE,
    'SUBSTITUTE(REPT("a",30000),"a",REPT("b",30000))': VALUE,
    'REPT("*-",3)': "*-*-*-",
    'LEN(REPT("a",32767))': 32767,
    'REPT("ab",1E+12)': VALUE,
    'REPT("",1E+12)': "",
    'EXACT("Word","word")': False,
    'EXACT(1,"1")': True,
    'CONCATENATE("a",1.5,TRUE)': "a1.5TRUE",
    'CONCATENATE(REPT("a",32767),"b")': VALUE,
    'CONCAT({1,2;3,4},"x")': "1234x",
    'TEXTJOIN(", ",TRUE,"a","",{"b","c"})': "a, b, c",
    'TEXTJOIN({"-","+"},FALSE,"a","",{"b","c"})': "a-+b-c",
    'TEXTJOIN(",",TRUE,"")': "",
    'TEXTJOIN(",",TRUE,{1,#DIV/0!},{#N/A})': DIV0,
    'TEXTBEFORE("a-b-c","-")': "a",
    'TEXTBEFORE("a-b-c","-",-1)': "a-b",
    'TEXTAFTER("a-b+c",{"+","-"},2)': "c",
    'TEXTAFTER("aXb","x")': NA,
    'TEXTAFTER("aXb","x",,1)': "b",
    'TEXTBEFORE("Socrates"," ",,,1)': "Socrates",
    'TEXTAFTER("abc","x",1,0,0,"none")': "none",
    'TEXTAFTER("abc","b",1,0,0,NA())': "c",
    'TEXTAFTER("abc","")': "abc",
    'TEXTAFTER("abc","x",1,0,0,A1)': "",
    'TEXTBEFORE("abc","",-1)': "abc",
    'TEXTBEFORE("abc","b",0)': VALUE,
    "CHAR(128)": "€",
    "CHAR(0)": VALUE,
    'CODE("€uro")': 128,
    'CODE("")': VALUE,
    "UNICHAR(128512)": "😀",
    "UNICHAR(55296)": NA,
    'UNICODE("😀")': 128512,
    'T("a")&T(1)&T(TRUE)': "a",
    'VALUE("$1,000")': 1000,
    "VALUE(TRUE)": VALUE,
    'NUMBERVALUE("2.500,27",",",".")': 2500.27,
    'NUMBERVALUE(" 3 5 %%")': 0.0035,
    'NUMBERVALUE("")': 0,
    'NUMBERVALUE("1.5,000")': VALUE,
}


@pytest.mark.parametrize(("formula", "expected"), CASES.items())
def test_text(formula, expected):
    assert evaluate(f"={formula}") == expected


ROWS = [["banana", "an", 2], ["crème brûlée", "e", 1], [12321, 2, 3], [None, "?", 1], [NA, "x", 1]]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=LEFT(A2,C2)", ["ba", "c", "123", ""]),
        ("=MID(A2,C2,C2+2)", ["anan", "crè", "321", ""]),
        ("=UPPER(A2)", ["BANANA", "CRÈME BRÛLÉE", "12321", ""]),
        ("=FIND(B2,A2,C2)", [2, 5, 4, VALUE]),
        ('=SEARCH(B2&"?",A2,C2)', [2, 5, 4, VALUE]),
        ("=SUBSTITUTE(A2,B2,C2)", ["b22a", "crèm1 brûlé1", "13331", ""]),
        ('=SUBSTITUTE(A2,B2,"_",C2)', ["ban_a", "crèm_ brûlée", "12321", ""]),
        ("=TEXTAFTER(A2,B2)", ["ana", " brûlée", "321", NA]),
        ("=TEXTJOIN(B2,C2=1,A2:C2)", ["bananaananan2", "crème brûléeeee1", "123212223", "??1"]),
    ],
)
def test_arguments_differ_between_rows(formula, expected):
    assert evaluate_rows(formula, ROWS) == [*expected, NA]


def test_joining_a_whole_column():
    cells = {"A1": "a", "A3": "b"}
    assert evaluate('=TEXTJOIN(",",TRUE,A:A)', cells) == "a,b"
    assert evaluate('=TEXTJOIN(",",FALSE,A:A)', cells) == VALUE
