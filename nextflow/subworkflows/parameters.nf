// From a pipeline's parameters to methloom's settings. routes.json says which goes where.

def readJson(path) {
    new groovy.json.JsonSlurper().parseText(path.getText('UTF-8'))
}

def routes(command) {
    readJson(projectDir.resolve('routes.json'))[command]
}

// Under the strict parser, a parameter from the command line is text.
def isOn(name) {
    params[name].toString().toBoolean()
}

def existing(path) {
    file(path, glob: false, checkIfExists: true)
}

// Stops at a misspelt parameter, and before earlier results would be replaced.
def start(result) {
    def schema = readJson(projectDir.resolve('nextflow_schema.json'))
    def known = schema['$defs'].values().collectEntries { group -> group['properties'] }
    if (isOn('help')) {
        def lines = known.collect { name, each -> "--${name} ${each['enum']?.join('|') ?: each.type.toUpperCase()}\n      ${each.description}" }
        log.info("${schema.description}\n\n${lines.join('\n')}")
        exit(0)
    }
    // A site's configuration sets parameters of its own, which are no mistake of the user's.
    def unknown = (params.keySet() - known.keySet()).findAll { name -> !(name ==~ /(config_profile|custom_config|igenomes)_.*|max_(cpus|memory|time)/) }
    unknown.each { name ->
        def nearest = known.keySet().toList().closest(name)
        def message = "There is no parameter --${name}. ${nearest ? "Did you mean --${nearest.first()}?" : 'See --help.'}"
        if (workflow.commandLine.tokenize(' =').intersect(["--${name}".toString(), '-params-file'])) {
            error(message)
        }
        log.warn("${message} It comes from a configuration file, and is ignored.")
    }
    if (file(params.outdir).resolve(result).exists() && !workflow.resume && !isOn('overwrite')) {
        error("${params.outdir} already holds results. Choose another --outdir, or add -resume or --overwrite.")
    }
    file(params.cache_dir).mkdirs()
}

// The settings that the user gave, nested as in methloom's YAML.
def settingsOf(command) {
    def settings = [:]
    routes(command).settings.findAll { name, _key -> params[name] != null }.each { name, key ->
        def steps = key.tokenize('.')
        def group = steps.init().inject(settings) { outer, step -> outer.get(step, [:]) }
        group[steps.last()] = params[name].toString()
    }
    settings
}

// The same, with what methloom's messages are to call the parameters, and the files that its tasks
// know by other names.
def configurationOf(command, files, warnings) {
    def given = routes(command).files.findAll { name -> params.containsKey(name) && params[name] }
    def names = given.collectEntries { name -> [name, existing(params[name]).name] }
    def words = [name: 'Nextflow', settings: routes(command).words, files: names + files + ['settings.yaml': '', settings: ''], warnings: warnings]
    settingsOf(command) + [front_end: words]
}

// Settings travel as a file, so that no text of the user's meets a shell. It is named by its
// content and written once, so that -resume knows it again.
def asFile(settings) {
    def text = new org.yaml.snakeyaml.Yaml().dump(settings)
    def path = workDir.resolve("settings/${text.md5()}.yaml")
    if (!path.exists()) {
        path.parent.mkdirs()
        path.write(text, 'UTF-8')
    }
    path
}

// The files that end the input of a command's module: from `made`, or else from the parameters.
def filesOf(command, made) {
    routes(command).files.collect { name -> made[name] ?: (params.containsKey(name) && params[name] ? existing(params[name]) : []) }
}

// The results of all tasks as one element of a tuple, in an order that -resume will see again.
def gathered(results) {
    results.map { _meta, path -> path }.toSortedList { path -> path.name }.map { paths -> [paths] }
}

workflow FINISH {
    take:
    results

    main:
    results.subscribe { _meta, folder ->
        if (readJson(folder.resolve('run.json')).converged == false) {
            log.warn("The chains did not converge. The results in ${params.outdir}/${folder.name} are kept, but are not reliable.")
        }
    }
    channel.topic('versions')
        .map { _process, tool, version -> "${tool}: ${version}\n" }
        .unique()
        .collectFile(name: 'versions.yml', storeDir: params.outdir)
}
