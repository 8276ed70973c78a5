# frozen_string_literal: true

# Every Ruby process of a check loads this file. It makes RSpec, Minitest and test-unit write a JUnit
# report, and changes nothing that they print. Of the three, only RSpec has a report of its own, and
# asking for that one replaces the format that the command chose.
#
# It requires no library, since that could activate a gem in a version that Bundler then refuses.
module OuroborosReporter
  FOLDER = ENV["OUROBOROS_REPORTS"]
  Result = Struct.new(:group, :name, :tag, :place)

  class << self
    # A suite that a test starts may be meant to fail, so only the outermost one is reported.
    def start(runner)
      return if ENV["OUROBOROS_RUBY_SUITE"]

      ENV["OUROBOROS_RUBY_SUITE"] = "started"
      @runner = runner
      @process = Process.pid
      @results = []
      # Minitest and test-unit run in such a handler, and one that is added meanwhile runs next.
      at_exit { write }
    end

    def record(runner, *result)
      @results << Result.new(*result) if runner.equal?(@runner)
    end

    def write
      return unless @process == Process.pid

      # Tests of one name are numbered in this order, so it must not be the random one of the run.
      cases = @results.sort_by { |result| [result.group.to_s, result.place || []] }.map do |result|
        names = %(classname="#{escape(result.group)}" name="#{escape(result.name)}")
        "<testcase #{names}>#{"<#{result.tag}/>" if result.tag}</testcase>\n"
      end
      File.binwrite("#{FOLDER}/junit-ruby-#{@process}.xml", "<testsuite>\n#{cases.join}</testsuite>\n")
    end

    # An object's address differs from run to run.
    def escape(text)
      text.to_s.dup.force_encoding("UTF-8").scrub.gsub(/0x\h{8,}/, "0x")
          .gsub(/[[:cntrl:]\uFFFE\uFFFF]/, " ").gsub(/[<>&"]/) { |mark| "&##{mark.ord};" }
    end
  end

  module RSpecReporter
    TAGS = { failed: "failure", pending: "skipped" }.freeze

    def start(*)
      OuroborosReporter.start(self)
      super
    end

    # An example without a description is given one by its matcher or its line, and both may change.
    def example_finished(example)
      metadata = example.metadata
      name = "#{metadata[:example_group][:full_description]} #{metadata[:description_args].first}"
      place = metadata[:scoped_id].to_s.split(":").map(&:to_i)
      file = metadata[:rerun_file_path] || metadata[:file_path]
      OuroborosReporter.record(self, file, name.strip, TAGS[example.execution_result.status], place)
      super
    end

    def notify_non_example_exception(_error, context)
      OuroborosReporter.start(self)
      name = context[/.*/]
      OuroborosReporter.record(self, name, name, "error")
      super
    end
  end

  module MinitestReporter
    def start(*)
      OuroborosReporter.start(self)
      super
    end

    # A spec's name has a number that changes when another spec is put before it.
    def record(result)
      group = result.respond_to?(:klass) ? result.klass : result.class.name
      name = result.name.to_s.sub(/\Atest_(\d{4})_/, "")
      place = [Regexp.last_match(1).to_i]
      tag = result.skipped? ? "skipped" : ("failure" unless result.passed?)
      OuroborosReporter.record(self, group, name, tag, place)
      super
    end
  end

  module TestUnitMediator
    def run(*)
      OuroborosReporter.start(self)
      tag = nil
      add_listener(Test::Unit::TestResult::FAULT) do |fault|
        case fault
        when Test::Unit::Failure, Test::Unit::Error then tag = "failure"
        when Test::Unit::Omission, Test::Unit::Pending then tag ||= "skipped"
        end
      end
      add_listener(Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        OuroborosReporter.record(self, test.class.name, test.local_name, tag)
        tag = nil
      end
      super
    end
  end

  HOOKS = {
    "RSpec::Core::Reporter" => RSpecReporter,
    "Minitest::CompositeReporter" => MinitestReporter,
    "Test::Unit::UI::TestRunnerMediator" => TestUnitMediator
  }.freeze

  if FOLDER
    # What a command names with `-r` is loaded before this file.
    HOOKS.each { |name, hook| Object.const_get(name).prepend(hook) if Object.const_defined?(name) }

    # A class may have a `name` of its own that does something else.
    name_of = Module.instance_method(:name)
    TracePoint.new(:end) do |point|
      hook = HOOKS[name_of.bind(point.self).call]
      point.self.prepend(hook) if hook
    end.enable
  end
end

# A project that locks no versions is tested with its bundle if that is complete, and otherwise with
# whatever gems are installed.
if %w[rake rspec].include?(File.basename($PROGRAM_NAME)) && !ENV["BUNDLE_GEMFILE"] && File.exist?("Gemfile") &&
   system("bundle", "check", "--dry-run", out: File::NULL, err: File::NULL)
  require "bundler/setup"
end
