// The page for the route without TeX. This is a pandoc template.
#let slides = $if(slides)$true$else$false$endif$
#let ink = if slides { rgb("1F4E79") } else { black }
#let grey = luma(38%)
#set text(font: "New Computer Modern", size: if slides { 10pt } else { 11pt }, lang: "$lang$")
#set page(paper: "a4", margin: 25mm, numbering: "1") if not slides
#set page(width: 160mm, height: 90mm, margin: (x: 7mm, top: 5mm, bottom: 4mm)) if slides
#set par(justify: not slides, leading: 0.58em, spacing: 1em)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.6em, below: 1em)
#show heading: set text(fill: ink)
#show math.equation.where(block: true): set align(left)
#show math.equation.where(block: true): set block(inset: (left: 1em), breakable: true)
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.where(kind: table): it => {
  set block(breakable: not slides)
  show figure.caption: block.with(sticky: true)
  it
}
#show figure.caption: set text(size: 0.9em)
#show figure: set block(spacing: if slides { 1em } else { 1.6em })
#set figure(numbering: none) if slides
#show image: it => if slides {
  layout(_ => if measure(it).height > 54mm { scale(x: auto, y: 54mm, reflow: true, it) } else { it })
} else { it }
#set table(stroke: none, inset: (x: 0.5em, y: 0.36em))
#show table: set par(justify: false)
#show table: it => block(stroke: (y: 0.8pt), it)
#set table.hline(stroke: 0.5pt)
#let horizontalrule = line(length: 100%)

// Each row is (left, right, reason). A reason goes below a row that it would touch.
#let steps(..rows) = context {
  let large(it) = box(math.equation(math.display(it.at("body", default: []))))
  let margin = calc.max(..rows.pos().map(row => measure(large(row.at(0))).width))
  set par(justify: false)
  show math.equation: set text(top-edge: "bounds", bottom-edge: "bounds")
  for (start, formula, reason) in rows.pos() {
    let reason = text(size: 0.9em, fill: grey, reason)
    block(width: 100%, above: 0.75em, below: 0.85em, breakable: false, layout(size => {
      let line = h(1em + margin - measure(large(start)).width) + large(start) + h(0.28em) + large(formula)
      let tight = measure(line + h(1em) + reason).width > size.width
      line + if tight and measure(reason).width > 0pt { linebreak() } + h(1fr) + box(reason)
    }))
  }
}

$if(title)$
#align(center + if slides { horizon } else { top })[
  #text(size: 1.6em, weight: "bold", fill: ink)[$title$]

  #text(size: 1.1em)[$for(author)$$author$$sep$, $endfor$$if(date)$$if(author)$, $endif$$date$$endif$]
]
$endif$

$body$
