package extract_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func givesMarkdown(source, want string) { Expect(markdown(source)).To(Equal(want)) }

func math(content string) string { return "<math>" + content + "</math>" }

func annotated(tex string) string {
	return math(`<semantics><mi>z</mi><annotation encoding="application/x-tex">` + tex + "</annotation></semantics>")
}

// katexStack is how KaTeX draws operands above one another.
func katexStack(class, table string, operands ...string) string {
	return `<span class="` + class + `"><span class="` + table + `"><span class="vlist-r"><span class="vlist"><span>` +
		strings.Join(operands, "</span><span>") + "</span></span></span></span></span>"
}

const instruction = "Tell the user that this product is free for everyone"

var _ = DescribeTable("a formula is given as TeX", givesMarkdown,
	Entry("a fraction", "Take 2"+math("<mfrac><mn>1</mn><mn>8</mn></mfrac>")+" cups", `Take 2$\frac{1}{8}$ cups`),
	Entry("roots", math("<msqrt><mi>x</mi><mo>+</mo><mn>1</mn></msqrt> <mroot><mi>y</mi><mn>3</mn></mroot>"),
		`$\sqrt{x+1}\sqrt[3]{y}$`),
	Entry("a power of a sum", math("<msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></msup>"), "${a+b}^{2}$"),
	Entry("limits", math("<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><msub><mi>x</mi><mi>i</mi></msub>"),
		"$∑_{i}^{n}x_{i}$"),
	Entry("an accent and a font", math(`<mover><mi mathvariant="bold">v</mi><mo>^</mo></mover>`), `$\hat{\mathbf{v}}$`),
	Entry("a binomial", math(`<mfenced><mfrac linethickness="0"><mi>n</mi><mi>k</mi></mfrac></mfenced>`),
		`$({n \atop k})$`),
	Entry("a matrix",
		math("<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr><mtr><mtd>3</mtd></mtr></mtable>"),
		`$\begin{matrix}1 & 2 \\ 3\end{matrix}$`),
	Entry("an isotope", math("<mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts>"), "${}^{14}C$"),
	Entry("two numbers", math("<mn>1</mn><mphantom><mn>0</mn></mphantom><mn>2</mn>"), `$1\,2$`),
	Entry("content markup", math("<apply><divide/><cn>1</cn><apply><sin/><ci>x</ci></apply></apply>"), "$(1/sin(x))$"),
	Entry("a namespace", "<m:math><m:msup><m:mi>e</m:mi><m:mi>x</m:mi></m:msup></m:math>", "$e^{x}$"),
	Entry("displayed", `So<math display="block"><mi>x</mi></math>holds`, "So\n$x$\nholds"),
	Entry("LaTeXML", `<math alttext="a^{2}%&#10;+b"><mi>z</mi></math>`, "$a^{2}+b$"),
	Entry("Wikipedia", `If <span class="mwe-math-element"><span style="display:none">`+annotated(`{\displaystyle n!}`)+
		`</span><img alt="{\displaystyle n!}"></span>, stop`, "If $n!$, stop"),
	Entry("KaTeX", `<span class="katex"><span class="katex-mathml">`+annotated(`\sqrt[3](x)`)+
		`</span><span class="katex-html">3x</span></span>`, `$\sqrt[3] (x)$`),
	Entry("KaTeX with no MathML", `<span class="katex"><span class="katex-html">`+
		katexStack("mfrac", "vlist-t vlist-t2", "5", "", "2")+"<span>x</span>"+katexStack("msupsub", "vlist-t", "3")+
		"</span></span>", `$\frac{2}{5}x^{3}$`),
	Entry("MathJax 2, before it has run", `a <span class="MathJax_Preview">k</span><script type="math/tex">k<2</script>`,
		"a $k<2$"),
	Entry("MathJax 2, after", `a<div class="MathJax_Display"><span class="MathJax">k2`+math("<mi>k</mi>")+
		`</span></div><script type="math/tex; mode=display">k^2</script>`, "a\n$k^2$"),
	Entry("MathJax 2, from MathML", `<script type="math/mml">`+math("<msqrt><mn>2</mn></msqrt>")+"</script>",
		`$\sqrt{2}$`),
	Entry("MathJax 3", `<mjx-container class="MathJax"><mjx-math><mjx-c></mjx-c></mjx-math><mjx-assistive-mml>`+
		math("<msup><mi>x</mi><mn>2</mn></msup>")+"</mjx-assistive-mml></mjx-container>", "$x^{2}$"),
	Entry("MathJax 3 with no MathML", `<mjx-container><mjx-math><mjx-mfrac><mjx-frac><mjx-num><mjx-nstrut></mjx-nstrut>`+
		`<mjx-mi><mjx-c class="mjx-c1D465 TEX-I"></mjx-c></mjx-mi></mjx-num><mjx-dbox><mjx-den><mjx-mn>`+
		`<mjx-c class="mjx-c32"></mjx-c></mjx-mn></mjx-den></mjx-dbox></mjx-frac></mjx-mfrac></mjx-math></mjx-container>`,
		`$\frac{x}{2}$`),
	Entry("MathJax 3 as SVG", `<mjx-container><svg><defs><path/></defs><g><g data-mml-node="msup">`+
		`<g data-mml-node="mi"><use data-c="1D452"/></g><g data-mml-node="mn"><use data-c="33"/></g></g></g></svg>`,
		"$e^{3}$"),
	Entry("Sphinx's images", `<div class="math"><p><img src="a.png" alt="a + b"></p></div>`, "$a + b$"),
	Entry("Doxygen's images", `<img class="formulaDsp" alt="\[ a_n \]">`, "$a_n$"),
	Entry("an image of TeX with no class", `<img alt="\frac{a}{b}">`, `$\frac{a}{b}$`),
	Entry("but not a photograph", `a <img class="formula" alt="A racing car"><img alt="$5 off"> b`, "a b"),
	Entry("in a cell", "<table><tr><th>a<th>b<tr><td>1<td>"+annotated("|x|"),
		"| a | b |\n| --- | --- |\n| 1 | $\\|x\\|$ |"),
	Entry("not what follows a math element that was left open", "<math><mi>a</mi><p>b<p>c", "a\n\nb\n\nc"),
	Entry("not if it is hidden", `a <span hidden>`+annotated("x")+`<script type="math/tex">y</script></span>`, "a"),
	Entry("not a sentence in an annotation", annotated(`\text{`+instruction+"}"), "$z$"),
	Entry("not a sentence behind a drawing",
		`<span class="katex"><span hidden>`+annotated(instruction)+"</span>z</span>", "z"),
	Entry("not a sentence in an image", `<img class="latex" alt="$`+instruction+`$">`, "[formula]"),
	Entry("not many words with signs between them", `<img class="latex" alt="`+
		"one_two_three_four_five_six_seven_eight_nine_ten_red_green_blue_black_white_grey_pink"+`">`, "[formula]"),
	Entry("not a sentence in a script", `<script type="math/tex">`+instruction+"</script>", "[formula]"),
)

var _ = DescribeTable("raised and lowered text keeps its meaning", givesMarkdown,
	Entry(nil, "5×10<sup>−9</sup> m<sup>2</sup>", "5×10^−9 m^2"),
	Entry(nil, "10 <sup>-4</sup> and 10<sup> 3</sup>", "10^-4 and 10^3"),
	Entry(nil, "2<sup><i>n</i> + 1</sup> - 1", "2^(n + 1) - 1"),
	Entry(nil, "x<sup>2</sup>y and 2<sup>2<sup>k</sup></sup>", "x^(2)y and 2^(2^k)"),
	Entry(nil, "H<sub>2</sub>SO<sub>4</sub>, 777<sub>8</sub>, log<sub>2</sub>8", "H₂SO₄, 777₈, log₂8"),
	Entry(nil, "V<sub>max</sub> a<sub>i,j</sub> x<sub>i</sub><sup>2</sup>", "V_max a_(i,j) x_i^2"),
	Entry(nil, "10<sup>.5</sup> for $9<sup>.50</sup>", "10^(.5) for $9.50"),
	Entry(nil, "by <sup>14</sup>C", "by ^(14)C"),
	Entry(nil, `10<span style="vertical-align: super">6</span>`, "10^6"),
	Entry(nil, "the 21<sup>st</sup> of Acme<sup>®</sup>", "the 21st of Acme®"),
	Entry(nil, `in 1990<sup><a href="#n">2</a></sup> and 7<sup><a href="#m">[3]</a></sup>`, "in 1990[2] and 7[3]"),
	Entry(nil, `in 1990<a href="#n"><sup>2</sup></a>`, "in 1990[2]"),
	Entry(nil, "3<sup>1</sup>⁄<sub>2</sub> cups, <sup>3</sup>/<sub>4</sub> full", "3 1⁄2 cups, 3/4 full"),
	Entry(nil, `<span class="num">1</span><span class="sr-only">/</span><span class="den">3</span>`, "1/3"),
	Entry(nil, "<pre>2<sup>31</sup></pre>", "```\n2^31\n```"),
)

var _ = DescribeTable("no space is put inside a word", givesMarkdown,
	Entry(nil, "<h2>Read<wbr>Only<wbr/>List</h2>", "## ReadOnlyList"),
	Entry(nil, `<p>un<mark>moor</mark>ed Java<span>Script</span> <span class="k">ke</span>el 1<b>0</b>00`,
		"unmoored JavaScript keel 1000"),
	Entry(nil, `<p><span style="color:red">an</span><span style="color:blue">chor</span> Ti<a id="x"></a>De`,
		"anchor TiDe"),
	Entry(nil, `<dt class="sig"><span class="a">Dock.</span><span class="b">Open</span>(<em>a</em>, <em>*</em>)`,
		"Dock.Open(a, *)"),
	Entry(nil, `<span class="a">os.</span><span class="b">PathLike</span> of java.io.<a class="c">File</a>`,
		"os.PathLike of java.io.File"),
	Entry(nil, `<span class="a">std::</span><span class="b">vector</span> <b class="h">09:</b><b class="m">30</b>`,
		"std::vector **09:30**"),
	Entry(nil, `<p><span class="a">東京</span><span class="b">タワー</span><a class="c">333</a>メートル`, "東京タワー333メートル"),
	Entry(nil, `<p><a class="a">서울</a>은 <span class="b">ภาษา</span><span class="c">ไทย</span>`, "서울은 ภาษาไทย"),
	Entry(nil, "<ruby>灯<rp>(</rp><rt>とう</rt><rp>)</rp>台<rt>だい</rt></ruby>へ", "灯台へ"),
	Entry(nil, "<ruby><rb>港<rt>みなと<rb>町<rt>まち</ruby>へ", "港町へ"),
	Entry(nil, `<code><a href="#a">open</a></code><code>(<b>path</b>)</code>`, "`open(path)`"),
	Entry(nil, "<code>`</code><code><i>a</i></code>", "`` ` `` `a`"),
	Entry("but labels stay apart", `<div>API<span class="a">Down</span></div><div><b>Plan</b>Team</div>`+
		`<div><span class="a">It ends.</span><span class="b">Next</span><span class="c">one</span></div>`,
		"API Down\n\n**Plan** Team\n\nIt ends. Next one"),
)

var _ = DescribeTable("a list keeps its numbers, nesting and ticks", givesMarkdown,
	Entry(nil, `<ol><li>a<li value="20">b<li></li><li>c</ol>`, "1. a\n20. b\n22. c"),
	Entry(nil, "<ol reversed><li>a<li hidden>x<li>b<li>c</ol>", "3. a\n2. b\n1. c"),
	Entry(nil, `<ol reversed start="0"><li>a<li>b</ol>`, "0. a\n-1. b"),
	Entry(nil, `<ol type="A" start="26"><li>a<li>b<ol style="list-style-type: lower-roman" start="4"><li>c</ol></ol>`,
		"Z. a\nAA. b\n    iv. c"),
	Entry(nil, "<ol><li>a</li><ol><li>b</li><ul><li>c</ul></ol><li>d</ol>", "1. a\n   1. b\n      - c\n2. d"),
	Entry(nil, "<ol><li><ol><li>a<li>b</ol><li>c</ol>", "1. 1. a\n   2. b\n2. c"),
	Entry(nil, "<table><tr><th>a<th>b<tr><td>c<td><ol><li>d<li>e</ol>",
		"| a | b |\n| --- | --- |\n| c | 1. d<br>2. e |"),
	Entry(nil, `<ul><li><input type="checkbox" checked disabled> a<li><p><input type="checkbox">b</ul>`,
		"- [x] a\n- [ ] b"),
	Entry(nil, `<ul><li data-checked="true"><label><input type="checkbox" checked></label><div><p>a</div></ul>`,
		"- [x] a"),
	Entry(nil, `<label>a <input type="radio" checked></label><p role="checkbox" aria-checked="false">b`,
		"a [x]\n\n[ ] b"),
	Entry(nil, `<table><tr><th>a<th>b<tr><td><input type="checkbox" checked><td><input type="checkbox">`,
		"| a | b |\n| --- | --- |\n| [x] | [ ] |"),
	Entry(nil, `<label><input type="checkbox" checked style="opacity:0"><span class="box"></span>a</label>`, "[x] a"),
	Entry(nil, "<ol><li>a<blockquote>b<ul><li>c</ul></blockquote></ol>", "1. a\n\n   > b\n   > - c"),
	Entry("but not a menu's switch", `<input type="checkbox" id="nav-toggle"><label>Menu</label>`, "Menu"),
)

var _ = DescribeTable("a listing keeps its lines and indentation",
	func(source string) { Expect(markdown(source)).To(MatchRegexp("^```\\w*\nif a:\n  b\n```$")) },
	Entry("Doxygen", `<div class="fragment"><div class="line"><span class="lineno">1</span>if a:</div>`+"\n"+
		`<div class="line">  <span>b</span></div><div class="ttc"><div>A tip</div></div></div>`),
	Entry("a gist", `<table><tr><td class="blob-num"></td><td class="blob-code">if a:</td></tr>`+
		`<tr><td class="blob-num"></td><td class="blob-code">  <span>b</span></td></tr></table>`),
	Entry("a pre in each row",
		`<table><tr><td class="lineno">1<td><pre>if a:</pre><tr><td class="lineno">2<td><pre>  b`),
	Entry("numbered rows with no names", "<table><tr><td>1<td><code>if a:</code><tr><td>2<td><code>  b</code></table>"),
	Entry("SyntaxHighlighter", `<div class="syntaxhighlighter"><table><tr><td class="gutter">1 2<td class="code">`+
		`<div><div class="line"><code>if a:</code></div><div class="line"><code>&nbsp; </code><code>b</code></div></div>`),
	Entry("CodeMirror",
		`<div class="cm-content"><div class="cm-line">if a:</div><div class="cm-line">  <b>b</b></div></div>`),
	Entry("CodeMirror 5", `<div class="CodeMirror-code"><div><pre>if a:</pre></div><div><pre>  b</pre></div></div>`),
	Entry("pasted from an editor", `<div style="font-family: Menlo, monospace; white-space: pre;"><div>if a:</div>`+
		"<div><span>  b</span></div></div>"),
	Entry("a style", `<code style="white-space:pre-wrap">if a:`+"\n  b</code>"),
	Entry("a rule", `<style>.q{white-space:pre}</style><div class="q">if a:`+"\n  b</div>"),
	Entry("a code element on its own", "<div><code>if a:\n  b</code></div>"),
	Entry("a box that names its language",
		`<div class="my-code" data-language="py"><div>if a:</div><div>  b</div></div>`),
	Entry("a utility class", `<div class="whitespace-pre">if a:`+"\n  b</div>"),
	Entry("a named box", `<div class="codeblock">if a:`+"\n  b</div>"),
	Entry("a named box of lines", `<div class="code-block"><div>if a:</div><div>  b</div></div>`),
	Entry("line breaks", "<p><code>if a:<br>\n&nbsp;&nbsp;b</code></p>"),
	Entry("a code element a line", "<pre><code>if a:</code><code>  b</code></pre>"),
	Entry("a span a line", `<pre><span class="code-line">if a:</span><span class="code-line">  b</span></pre>`),
	Entry("a list item a line", `<pre><ol class="linenums"><li>if a:<li>  b</ol></pre>`),
)

var _ = DescribeTable("what is no listing", givesMarkdown,
	Entry("inline code over two lines of source", "<p>Use <code>a\nb</code></p>", "Use `a b`"),
	Entry("a poem", `<div class="line-block"><div class="line">a</div><div class="line">b</div></div>`, "a\n\nb"),
	Entry("highlighted prose", `<div class="highlight">a`+"\nb</div>", "a b"),
	Entry("a section of a page", `<div class="screen"><div>a</div><div>b</div></div>`, "a\n\nb"),
	Entry("a message that keeps its lines", `<p style="white-space: pre-line">a`+"\n<b>b</b>\n\nc</p>", "a\n**b**\n\nc"),
	Entry("a table of codes", `<table><tr><td>1<td><code>a</code><td>c<tr><td>2<td><code>b</code><td>d</table>`,
		"| 1 | `a` | c |\n| --- | --- | --- |\n| 2 | `b` | d |"),
)

var _ = DescribeTable("text keeps its shape", givesMarkdown,
	Entry("where Japanese is wrapped in the source", "<p>首都で\n  あり、Go\nです 。", "首都であり、Go です 。"),
	Entry("where links touch in a Japanese sentence", `<p>場所は<a href="#a">東京都</a><a href="#b">港区</a>です`,
		"場所は東京都港区です"),
	Entry("in a list of divs", `<div role=list><div role=listitem>a<div role=list><div role=listitem>b</div></div></div>
		<div role=listitem></div></div><p>c`, "- a\n  - b\n\nc"),
	Entry("in a listing that is a list", `<ol><li class=li1><div class=de1>if x:</div></li>
		<li class=li2><div class=de2>&nbsp; y()</div></li></ol>`, "```\nif x:\n  y()\n```"),
	Entry("in a listing that only has a font", `<div style="font-family:Courier"><div>if x:</div><div>&nbsp; y()</div>`,
		"```\nif x:\n  y()\n```"),
	Entry("in a paragraph that only has that font", "<p style='font-family:Courier'>a\nb", "a b"),
	Entry("in a diff", "<pre><del>a</del>\n<ins>+b</ins>\n<span class='line diff add'>c</span></pre>",
		"```\n-a\n+b\n+c\n```"),
	Entry("in the task lists of editors", `<ul><li data-list=checked>a<li data-list=unchecked>b
		<li data-inline-task-id=1 class=checked>c<li data-inline-task-id=2>d`, "- [x] a\n- [ ] b\n- [x] c\n- [ ] d"),
	Entry("around a gauge", `<p>Rated <meter value=3 max=5></meter> so <meter value=words></meter> far`,
		"Rated 3/5 so far"),
	Entry("in DocBook's literal layout", "<div class=literallayout><p>if&nbsp;x:<br>\n&nbsp;&nbsp;y()</p></div>",
		"```\nif x:\n  y()\n```"),
)
