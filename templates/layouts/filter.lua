-- What pandoc does not do by itself: comments for `check`, our figures, and derivations.

-- The markup around the parts of a derivation.
local FORMS = {
  typst = { "#steps(", "([", "], [", "], [", "]),", ")" },
  html = {
    '<span class="steps">', '<span class="left">', '</span><span class="right">',
    '<span class="reason">', "</span></span>", "</span>",
  },
}

local function raw(text) return pandoc.RawInline(FORMAT, text) end

local function comment(words)
  if FORMAT == "latex" then return pandoc.RawBlock("latex", "% " .. words) end
  if FORMAT ~= "markdown" then return {} end
  return pandoc.RawBlock("markdown", "<!-- " .. words:gsub("%-%->", "-- >") .. " -->")
end

function CodeBlock(block)
  if block.text:match("^symbayes:") then return comment(block.text) end
end

function RawBlock(block)
  local words = block.text:match("^<!%-%- (symbayes:.*) %-%->$")
  if words then return comment(words) end
end

function Pandoc(document)
  if FORMAT ~= "typst" or not PANDOC_WRITER_OPTIONS.variables.slides then return nil end
  local turn = pandoc.RawBlock("typst", "#pagebreak(weak: true)")
  return document:walk { Header = function(header) return { turn, header } end }
end

-- Each format takes its own kind of file, at its natural size.
function Image(image)
  local stem = image.src:gsub("%.svg$", ""):gsub("%.pdf$", ""):match("^.*%-figures/%d+$")
  if stem then
    image.src = stem .. (FORMAT == "latex" and ".pdf" or ".svg")
    image.attributes = {}
    return image
  end
end

-- Outside LaTeX, the width of a column includes the gaps beside it.
function Table(grid)
  local total = 0
  for _, column in ipairs(grid.colspecs) do total = total + (column[2] or 1) end
  if not FORMS[FORMAT] or total >= 1 then return nil end
  for _, column in ipairs(grid.colspecs) do
    column[2] = column[2] + (1 - total) / #grid.colspecs
  end
  return grid
end

local function maths(tex)
  return pandoc.Math(FORMAT == "html" and "DisplayMath" or "InlineMath", tex)
end

-- The rows of a derivation, one on each line: left & right \tag*{reason}.
local function steps(tex)
  local body = tex:match("^\\begin{align%*}\n(.*)\n\\end{align%*}$")
  if not body then return nil end
  local rows = {}
  for line in (body .. " \\\\\n"):gmatch("(.-) \\\\\n") do
    local formula, reason = line:match("^(.*) \\tag%*{(.*)}$")
    local left, right = (formula or line):match("^(.-)&(.*)$")
    if not left or line:find("\n") or left:find("\\begin") then return nil end
    if right:gsub("\\begin%b{}.-\\end%b{}", ""):find("[^\\]&") then return nil end
    reason = reason and pandoc.read(reason, "latex").blocks
    rows[#rows + 1] = { left, right, reason and pandoc.utils.blocks_to_inlines(reason) or {} }
  end
  return rows
end

function Math(formula)
  if FORMS[FORMAT] then -- pandoc would space these wrongly
    formula.text = formula.text:gsub("(%d+){,}(%d+)", "\\text{%1,%2}"):gsub("\\!\\left", "\\left")
    formula.text = formula.text:gsub("\\;\\;", "\\quad")
  end
  if FORMAT == "typst" then
    formula.text = formula.text:gsub("\\operatorname(%b{})", "\\mathrm%1")
  end
  local form, rows = FORMS[FORMAT], steps(formula.text)
  if not (form and rows) then return formula end
  local out = pandoc.Inlines { raw(form[1]) }
  for _, row in ipairs(rows) do
    out:extend { raw(form[2]), maths(row[1] .. "{}"), raw(form[3]), maths("{}" .. row[2]) }
    out:extend { raw(form[4]), table.unpack(row[3]) }
    out:insert(raw(form[5]))
  end
  out:insert(raw(form[6]))
  return out
end

-- In Markdown a formula stands alone, so that a comment or a renderer finds it.
function Para(paragraph)
  if FORMAT ~= "markdown" then return nil end
  local blocks, words = pandoc.Blocks {}, pandoc.Inlines {}
  local function flush()
    if #words > 0 then blocks:insert(pandoc.Para(words)) end
    words = pandoc.Inlines {}
  end
  for _, inline in ipairs(paragraph.content) do
    local alone = inline.t == "Math" and inline.mathtype == "DisplayMath"
    if alone then flush() end
    if #words > 0 or not (inline.t == "Space" or inline.t == "SoftBreak") then words:insert(inline) end
    if alone then flush() end
  end
  flush()
  return blocks
end
