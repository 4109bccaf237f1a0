-- For wrk: asks for products at random, and checks each quote. checkout_test.sh sets a product's price from its number,
-- and the inventory its stock, so a quote that holds another request's answer does not add up.

local threads = {}
right, failed, wrong = 0, 0, 0

function setup(thread) table.insert(threads, thread) end

function request() return wrk.format("GET", "/quotes/" .. math.random(1, 10000)) end

function response(status, _, body)
  local product, cents, stock = body:match('^{"product":(%d+),"cents":(%d+),"in_stock":(%d+)}$')
  if status == 200 and product and tonumber(cents) == product * 7 and tonumber(stock) == product % 100 then
    right = right + 1
  elseif status >= 502 and status <= 504 and body == "" then
    failed = failed + 1
  else
    wrong = wrong + 1
    if wrong <= 5 then print("wrong reply: " .. status .. " " .. body) end
  end
end

function done()
  local thread = threads[1]
  print(string.format("quotes %d %d %d", thread:get("right"), thread:get("failed"), thread:get("wrong")))
end
